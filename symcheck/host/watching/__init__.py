"""Runs a build, and takes part in each of its compiler calls.

Wrappers on PATH would miss a compiler that is named by its path, and CMake would keep their
temporary paths in its cache. So `hook.c` is preloaded into every process of the build. In a
compiler it starts `stand_in.py` instead, which asks `server.py` what to run.
"""
