"""Bytes become an `Image`: what a file needs, imports and exports."""
