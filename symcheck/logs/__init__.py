"""Parses a log into errors and clues."""
