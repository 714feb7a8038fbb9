"""The tables in the import hooks that build backends write for `pip install -e`."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from symcheck.host.files import FileTree

_MAX_FILES = 100_000
_INSTALLED_TO = r"\{py_(?:plat|pure)lib\}/?(.*)"


def read_hook(tree: FileTree, site: str, path: str) -> tuple[dict[str, str], dict[str, str]]:
    """The packages that it maps to folders, and the modules that it maps to files."""
    source = tree.read_text(path)
    try:
        if table := re.search(r"^MAPPING\b[^=\n]*= (\{.*\})$", source, re.MULTILINE):  # setuptools
            return _string_table(ast.literal_eval(table[1])), {}
        arguments = _literal_arguments(source)
        if "MesonpyMetaFinder" in source:
            return {}, dict(islice(_meson_modules(tree, arguments[2]), _MAX_FILES))
        # scikit-build-core: the sources, then the built files, which lie in site-packages.
        tables = [_string_table(table) for table in arguments[:2]]
        return {}, {
            name: posixpath.join(site, file) for one in tables for name, file in one.items()
        }
    except (SyntaxError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return {}, {}  # it is some other hook


def _string_table(table: dict[Any, Any]) -> dict[str, str]:
    return {str(name): path for name, path in table.items() if "\0" not in path[:]}


def _literal_arguments(source: str) -> list[Any]:
    """Return the first three arguments of the call that sets the hook up."""
    *_, start = re.finditer(r"^(?:install\(|def init\(\):\s+finder = )", source, re.MULTILINE)
    call = next(n for n in ast.walk(ast.parse(source[start.start() :])) if isinstance(n, ast.Call))
    nodes = [*call.args, *(keyword.value for keyword in call.keywords)]
    return [ast.literal_eval(node) for node in nodes[:3]]


def _meson_modules(tree: FileTree, build: str) -> Iterator[tuple[str, str]]:
    """Yield a meson-python build's modules and files (mesonpy/_editable.py, collect)."""
    plan = json.loads(tree.read_text(f"{build}/meson-info/intro-install_plan.json"))
    for kind, entries in plan.items():
        for source, entry in entries.items():
            if not (destination := re.fullmatch(_INSTALLED_TO, entry["destination"])):
                continue
            files = [source]
            if kind == "install_subdirs":
                files = [f"{at}/{name}" for at, _, names in tree.walk(source) for name in names]
            for file in files:
                folder, name = posixpath.split(destination[1] + file[len(source) :])
                if name.endswith((".py", ".so")):
                    parts = [*folder.split("/"), name.partition(".")[0]]
                    yield ".".join(p for p in parts if p not in ("", "__init__")), file
