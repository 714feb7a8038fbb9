"""A log becomes errors and clues."""
