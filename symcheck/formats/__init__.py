"""Parses binaries into an `Image`: what a file needs, imports and exports."""
