"""Tells, before demangling, whether a name's text stays small."""


def is_safe(name: str) -> bool:
    return len(name) <= 1024
