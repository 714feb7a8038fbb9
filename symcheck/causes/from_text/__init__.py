"""Ranks the causes of a logged error from its text, its clues and the release catalogue."""
