"""Checks inside other tools: setuptools, CMake and pytest."""
