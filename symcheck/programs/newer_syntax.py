"""Finds source that a given Python cannot parse, or whose annotations it cannot evaluate."""

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple
from warnings import catch_warnings

from symcheck.programs.attributes import evaluated_on_import

# For each minor release, a pattern that finds most uses of its new syntax.
_SIGNS = {
    8: r":=|, */ *[,)]",
    9: r"(?:list|dict|tuple|set|type)\[",
    10: r"match .*:\n|\| None|None \|",
    11: r"except *\*",
    12: r"type \w+(?:\[.*\])? =|(?:def|class) \w+\[",
}
_GENERIC_FROM_3_9 = ("list", "dict", "tuple", "set", "frozenset", "type")


class Refusal(NamedTuple):
    line: int
    error: str  # as Python prints it


def may_be_newer(text: str, version: tuple[int, ...]) -> bool:
    """Whether the text seems to use syntax from after that version. It is quicker than a parse."""
    return any(re.search(sign, text) for minor, sign in _SIGNS.items() if (3, minor) > version)


def refusal_by(text: str, version: tuple[int, ...]) -> Refusal | None:
    """Return the error with which that Python would refuse the source, if our parser can tell."""
    if not (3, 7) <= version[:2] <= sys.version_info[:2]:
        return None
    try:
        with catch_warnings(action="ignore"):
            body = ast.parse(text, feature_version=(3, version[1])).body
        return next(_failing_annotations(body, version), None)
    except SyntaxError as error:
        return Refusal(error.lineno or 1, f"SyntaxError: {error.msg}")
    except (RecursionError, MemoryError, ValueError):
        return None


def _failing_annotations(body: list[ast.stmt], version: tuple[int, ...]) -> Iterator[Refusal]:
    for node in evaluated_on_import(body, annotations=True) if version < (3, 10) else ():
        match node:
            case ast.BinOp(ast.Name(), ast.BitOr(), ast.Constant(None)) if _is_built_in(node.left):
                yield Refusal(node.lineno, "TypeError: unsupported operand type(s) for |")
            case ast.Subscript(ast.Name(name)) if name in _GENERIC_FROM_3_9 and version < (3, 9):
                yield Refusal(node.lineno, "TypeError: 'type' object is not subscriptable")


def _is_built_in(node: ast.expr) -> bool:
    """Whether it names a built-in type. Another class may define `|` for itself."""
    return getattr(node, "id", "") in ("str", "int", "float", "bool", "bytes", *_GENERIC_FROM_3_9)
