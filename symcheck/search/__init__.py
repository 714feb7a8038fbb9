"""Searches beyond the loader's: for libraries, definitions and similar symbols."""
