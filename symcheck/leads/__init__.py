"""Ranks the possible causes of a logged error. `kinds.py` is the entry point."""
