"""Wheels, installed distributions, tags and requirements."""
