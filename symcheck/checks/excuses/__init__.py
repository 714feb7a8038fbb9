"""Excuses."""
