"""A file becomes a read-only description of what it needs, imports and exports."""

from symcheck.binary.header import Header
from symcheck.binary.limits import LimitError
from symcheck.binary.model import Binary, DamagedError, Reference, Symbol, SymbolTable, Version
from symcheck.binary.reader import Reader

__all__ = [
    "Binary",
    "DamagedError",
    "Header",
    "LimitError",
    "Reader",
    "Reference",
    "Symbol",
    "SymbolTable",
    "Version",
]
