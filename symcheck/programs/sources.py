"""Reads and parses each source once, however often a program is evaluated."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from io import BytesIO
from tokenize import detect_encoding

from symcheck.errors import InputError
from symcheck.programs.compiled import CompiledImports
from symcheck.programs.newer_syntax import Refusal, refusal_by
from symcheck.programs.outline import Piece, outline
from symcheck.programs.steps import is_notebook
from symcheck.programs.syntax import parse
from symcheck.programs.values import Origin
from symcheck.targets.target import Target

_MAX_SOURCE, _MAX_NOTEBOOK = 1 << 23, 1 << 28
_LONGEST_PARSED_WHOLE = 1 << 19  # a syntax tree takes a hundred times the memory of its text
_MODELLED = r"addsitedir|editable|sys\.modules"  # the last is how old namespace packages start
_HOOK_MODULE = r"""(?:import +|__import__\(['"])([\w.]+)"""


class Sources:
    def __init__(self, target: Target) -> None:
        self.target, self.finder = target, target.module_finder(target.import_path.folders)
        self.pieces = cache(self._pieces)
        self.parsed = lru_cache(2048)(parse)
        self.text = lru_cache(16)(self._text)
        self._bundles = tuple(f"{folder}/" for folder in target.import_path.bundles)
        self.compiled = CompiledImports(target)

    def origin(self, path: str) -> Origin:
        if "/site-packages/" in path or "/dist-packages/" in path or path.startswith(self._bundles):
            return Origin.INSTALLED
        is_standard = path.startswith(f"{self.target.interpreter.standard_library}/")
        return Origin.STANDARD if is_standard else Origin.OWN

    def script(self, path: str) -> Sequence[Piece]:
        """Return a script's or notebook's pieces. Raise InputError if it could not start."""
        shown = self.target.tree.relative(path)
        if is_notebook(path):
            from symcheck.programs.notebook import code_cells

            cells = code_cells(shown, self.target.tree.read_bytes(path, _MAX_NOTEBOOK))
            return [Piece(path, code, cell=number) for number, code in cells.items()]
        text = self.text(path)
        if text is None or "\0" in text:
            raise InputError(f"{shown}: not Python source: it is too long, or not in its encoding")
        if len(text) >= _LONGEST_PARSED_WHOLE:
            return [
                Piece(path, one.text, one.line) for one in outline(path, self.text, is_main=True)
            ]
        if error := self.syntax_error(text):
            raise InputError(f"{shown}:{error.lineno or 1}: not valid Python: {error.msg}")
        return [Piece(path, text)]

    def syntax_error(self, text: str) -> SyntaxError | None:
        """Return the text's syntax error, if our parser knows the target's version."""
        is_known = (3, 7) <= self.target.interpreter.version[:2] <= sys.version_info[:2]
        return self.parsed(text).error if is_known else None

    def newer_syntax(self, text: str) -> Refusal | None:
        """Return the error for valid source that needs a newer Python than the target."""
        version = self.target.interpreter.version[:2]
        return refusal_by(text, version) if version < sys.version_info[:2] else None

    @cached_property
    def hooks(self) -> str:
        """The import lines of .pth files, and the source of the installed modules they name."""
        lines = "\n".join(self.target.import_path.hooks)
        names = dict.fromkeys(re.findall(_HOOK_MODULE, lines))
        places = (self.finder.place_of(name, self.finder.folders) for name in names)
        files = (place.file for place in places if place and place.file)
        installed = (file for file in files if self.origin(file) is not Origin.STANDARD)
        return "\n".join((lines, *(self.text(file) or "" for file in installed)))

    @cached_property
    def start_up_lines(self) -> list[str]:
        """The start-up code of `site`, without the hooks that the import path has modelled."""
        lines = (line for line in self.target.import_path.hooks if not re.search(_MODELLED, line))
        customizers = filter(self.finder.find, ("sitecustomize", "usercustomize"))
        return [*lines, *(f"import {name}" for name in customizers)]

    def _text(self, path: str) -> str | None:
        """Return a source's text, or None if it cannot be decoded or is too long."""
        whole = self.target.tree.read_bytes(path, _MAX_SOURCE)
        content = whole.removeprefix(BOM_UTF8)
        # Python reads a coding line whatever else is on it, and Python 2 never decodes comments.
        lines = (line.decode("latin-1").encode() for line in BytesIO(content))
        errors = "replace" if self.target.interpreter.version < (3,) else "strict"
        try:
            encoding = detect_encoding(lambda: next(lines, b""))[0]
            text = content.decode(encoding, errors)
        except (SyntaxError, ValueError, LookupError):
            return None
        text = re.sub(r"\r\n?", "\n", text) if "\r" in text else text
        return text if len(whole) < _MAX_SOURCE else None

    def _pieces(self, path: str) -> tuple[Piece, ...] | None:
        if (text := self.text(path)) is None:
            return None
        if self.origin(path) is Origin.OWN and len(text) < _LONGEST_PARSED_WHOLE:
            return (Piece(path, text),)
        return tuple(outline(path, self.text))
