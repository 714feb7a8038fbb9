"""Checks what is deployed as a whole: a folder or zip of packages, pins, a frozen application."""
