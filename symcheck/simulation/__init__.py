"""Runs steps and loads files, under a target and a list of changes."""
