"""Checks of scripts, notebooks and imports: from their source, or by `symcheck run`."""
