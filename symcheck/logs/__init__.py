"""A log becomes errors and clues."""

from symcheck.logs.model import (
    Clues,
    Compiler,
    ErrorKind,
    Layout,
    Log,
    LoggedError,
    NotALogError,
    Package,
    Platform,
)
from symcheck.logs.reading import read_log

__all__ = [
    "Clues",
    "Compiler",
    "ErrorKind",
    "Layout",
    "Log",
    "LoggedError",
    "NotALogError",
    "Package",
    "Platform",
    "read_log",
]
