"""Debian 12 has Python 3.11.2, and before 3.11.5 `(?:...)*+` keeps what its failed last round took.

`(?>...)*+` means the same, and is right in every release.
"""

import ast
import re
import warnings
from pathlib import Path
from re import _parser

import pytest

import symcheck

SOURCE = Path(symcheck.__file__).parent
SAFE = {"ATOMIC_GROUP", "IN", "ANY", "LITERAL", "NOT_LITERAL"}


def repeated_possessively(node):
    if isinstance(node, tuple) and node and node[0] is _parser.POSSESSIVE_REPEAT:
        yield [str(kind) for kind, _ in node[1][2]]
    if isinstance(node, tuple | list | _parser.SubPattern):
        for part in node:
            yield from repeated_possessively(part)


def is_unsafe(pattern):
    try:
        with warnings.catch_warnings(action="ignore"):
            bodies = list(repeated_possessively(_parser.parse(pattern)))
    except re.error:  # no pattern, or only a part of one
        return bool(re.search(r"\)[*+?]\+", pattern)) and "(?>" not in pattern
    return any(len(body) != 1 or body[0] not in SAFE for body in bodies)


def strings_in(node):
    """What an f-string puts in may be any group."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(p.value if isinstance(p, ast.Constant) else "(?:ab)" for p in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    else:
        for child in ast.iter_child_nodes(node):
            yield from strings_in(child)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'(?:ab?c)*+'", True),
        ("'x(y|(?:a.){0,3}+)'", True),
        ("f'{part}++'", True),
        ("b'(ab)?+'", True),
        ("'(?>ab?c)*+[ab]++.*+'", False),
    ],
)
def test_the_unsafe_form_is_recognised(source, expected):
    assert list(map(is_unsafe, strings_in(ast.parse(source)))) == [expected]


def test_a_group_that_is_repeated_possessively_is_atomic():
    unsafe = [
        (path.name, text)
        for path in SOURCE.rglob("*.py")
        for text in strings_in(ast.parse(path.read_bytes()))
        if is_unsafe(text)
    ]
    assert unsafe == []
