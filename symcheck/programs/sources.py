"""Reads and parses each source once, however often a program is evaluated."""

import ast
import posixpath
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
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
_MAX_CUTS = 200
_MODELLED = r"addsitedir|editable|sys\.modules"  # the last is how old namespace packages start
_HOOK_MODULE = r"""(?:import +|__import__\(['"])([\w.]+)"""


def has_import(node: ast.stmt) -> bool:
    """Whether a statement is an import, or a `try` or an `if` that starts with one."""
    first = node.body[0] if isinstance(node, ast.Try | ast.If) else node
    return isinstance(first, ast.Import | ast.ImportFrom)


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
            whole = (Piece(path, code, cell=number) for number, code in cells.items())
            return [piece for cell in whole for piece in self._cut_after_imports(cell)]
        text = self._text(path)  # read anew, so that the cache sees which work depends on it
        if text is None and not self.target.tree.may_read(path):
            raise InputError(f"{shown}: its user may not read it")
        if text is None or "\0" in text:
            raise InputError(f"{shown}: not Python source: it is too long, or not in its encoding")
        if len(text) >= _LONGEST_PARSED_WHOLE:
            pieces = [Piece(path, one.text, one.line) for one in outline(path, self, is_main=True)]
            self.text.cache_clear()
            return pieces
        if error := self.syntax_error(text):
            raise InputError(f"{shown}:{error.lineno or 1}: not valid Python: {error.msg}")
        return list(self._cut_after_imports(Piece(path, text)))

    def _cut_after_imports(self, whole: Piece) -> Iterator[Piece]:
        """Yield pieces that each end with a top-level statement that imports, and then the rest."""
        parsed, lines, start = self.parsed(whole.text), whole.text.split("\n"), 0
        is_valid = parsed.error is None and not self.newer_syntax(whole.text)
        body = parsed.body if is_valid else []
        for node, following in zip(body[:_MAX_CUTS], (*body[1:], None), strict=False):
            end = node.end_lineno or node.lineno
            is_apart = following is None or following.lineno > end
            if has_import(node) and is_apart and not lines[end - 1].endswith("\\"):
                text = "\n".join(lines[start:end])
                yield Piece(whole.path, text, start + 1, cell=whole.cell)
                start = end
        yield Piece(whole.path, "\n".join(lines[start:]), start + 1, cell=whole.cell)

    def is_forbidden(self, path: str) -> bool:
        """Whether the user may not read a source, and there is no bytecode to stand in for it."""
        tree, (folder, name) = self.target.tree, posixpath.split(path)
        if self.pieces(path) is not None or tree.may_read(path):
            return False
        compiled = tree.glob(f"{folder}/__pycache__", f"{name.removesuffix('.py')}.*.pyc")
        return not any(map(tree.may_read, compiled))

    def is_beside(self, script: str, module: str) -> bool:
        folder = posixpath.dirname(self.target.tree.real_path(script))
        return bool(self.finder.place_in(module, [folder]))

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
        """Return a source's text, or None if it cannot be read or decoded, or is too long."""
        whole = self.target.tree.read_bytes(path, _MAX_SOURCE)
        if not whole and self.target.tree.is_file(path) and not self.target.tree.may_read(path):
            return None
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
        return tuple(outline(path, self))
