"""A log becomes errors and clues."""

from symcheck.logs.model import (
    Clues,
    Compiler,
    Dialect,
    ErrorKind,
    Layout,
    Log,
    LoggedError,
    NotALogError,
    Package,
)
from symcheck.logs.reading import read_log

__all__ = [
    "Clues",
    "Compiler",
    "Dialect",
    "ErrorKind",
    "Layout",
    "Log",
    "LoggedError",
    "NotALogError",
    "Package",
    "read_log",
]
