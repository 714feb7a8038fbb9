"""Compiler commands and their rewriting, install commands, and the proof of a fix."""
