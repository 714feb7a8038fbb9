"""Compiler commands: how they are read, and how they are corrected."""
