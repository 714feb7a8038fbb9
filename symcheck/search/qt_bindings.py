"""Qt's Python bindings, each of which brings its own Qt."""

import re
from collections.abc import Iterable

# Each binding's major version of Qt.
BINDINGS = {"PyQt6": "6", "PySide6": "6", "PyQt5": "5", "PySide2": "5"}


def without_other_bindings(user: str, paths: Iterable[str]) -> list[str]:
    """Drop the paths in other bindings: a binding fits only the Qt that it comes with."""
    own = _binding_of(user)
    return [path for path in paths if _binding_of(path) in (None, own)] if own else list(paths)


def _binding_of(path: str) -> str | None:
    found = re.search(rf"(?:^|-packages/)({'|'.join(BINDINGS)})/", path)
    return found[1] if found else None
