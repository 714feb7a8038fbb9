"""Checks of one shared object, or of many, on which the other checks build."""
