"""Checks of wheels and of whole releases, and `symcheck show`."""
