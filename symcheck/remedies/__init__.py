"""Turns changes into flags, commands and lines for build systems."""
