"""Runs a program, and records the libraries that each of its processes opens.

`hook.c` is preloaded into the program and writes the trace, which `reading.py` parses. The loader's
own means would harm the program: LD_DEBUG_OUTPUT keeps a descriptor open, which the program may
reuse for a file of its own, and LD_AUDIT takes static TLS that libraries such as jemalloc need.
"""
