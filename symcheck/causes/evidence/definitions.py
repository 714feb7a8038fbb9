"""Where in a project a missing symbol is defined."""

import re
from collections.abc import Sequence

from symcheck.binary.model import encode
from symcheck.binary.objects import read_objects
from symcheck.causes.evidence.project import SOURCE_SUFFIXES
from symcheck.environment import Environment
from symcheck.symbols import parse_name

_MAX_NAMES, _MAX_FILES = 30, 1000
_MAX_OBJECT, _MAX_SOURCE = 32 << 20, 1 << 20


def defining_objects(
    environment: Environment, files: Sequence[str], names: Sequence[str]
) -> dict[str, str]:
    """For each name that a `.o` or `.a` file defines, that file."""
    tree = environment.tree
    found: dict[str, str] = {}
    samples = [encode(name) + b"\0" for name in names[:_MAX_NAMES]]
    paths = [path for path in files if path.endswith((".o", ".a"))][:_MAX_FILES] if names else []
    for path in sorted(paths, key=lambda path: path.endswith(".o")):
        content = tree.read_bytes(path, _MAX_OBJECT)
        if any(sample in content for sample in samples):  # parsing is far slower than this
            for member in read_objects(environment.reader, tree.locate(path)):
                for name in member.defined.intersection(names):
                    found.setdefault(name, path)
    return found


def defining_sources(
    environment: Environment, files: Sequence[str], names: Sequence[str]
) -> dict[str, str]:
    """For each function that some source seems to define, that source."""
    patterns = {name: pattern for name in names[:_MAX_NAMES] if (pattern := _definition(name))}
    found: dict[str, str] = {}
    for path in [p for p in files if p.endswith(SOURCE_SUFFIXES)][:_MAX_FILES] if patterns else ():
        text = environment.tree.read_text(path, _MAX_SOURCE)
        for name, pattern in patterns.items():
            if name not in found and pattern.search(text):
                found[name] = path
    return found


def is_inline_only(environment: Environment, source: str, name: str) -> bool:
    """In C99, a plain `inline` definition gives the linker nothing."""
    words, called = r"[^;{(]{0,200}\b", rf"{re.escape(name)}\s?\("
    plain_inline = rf"(?m)^[ \t]*+inline\b(?!{words}(?:static|extern)\b){words}{called}"
    return source.endswith(".c") and bool(
        re.search(plain_inline, environment.tree.read_text(source, _MAX_SOURCE))
    )


def _definition(name: str) -> re.Pattern[str] | None:
    parsed = parse_name(name)
    if parsed.kind not in ("c", "function") or not parsed.base.lstrip("~").isidentifier():
        return None
    is_member = bool(parsed.scope) and parsed.scope[-1][:1].isupper()
    spelled = re.escape(f"{parsed.scope[-1]}::{parsed.base}" if is_member else parsed.base)
    body = r"\s?\([^(){};]{0,2000}\)[\s\w]{0,40}(?:\{|:[^:])"
    return re.compile(rf"{spelled}(?<=[\s*&:]{spelled}){body}")
