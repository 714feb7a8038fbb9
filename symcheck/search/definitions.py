"""Where in a project a missing symbol is defined."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from symcheck.formats.image import Image
from symcheck.search.project import HEADER_SUFFIXES, SOURCE_SUFFIXES
from symcheck.symbols import compare, parse_name, search_fragments
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.formats.objects import ObjectFile

_MAX_NAMES, _MAX_FILES = 30, 1000
_MAX_OBJECT, _MAX_SOURCE, _MAX_BYTES = 32 << 20, 1 << 20, 256 << 20


def defining_objects(target: Target, files: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each name that a `.o` or `.a` file defines to that file."""
    found: dict[str, str] = {}
    paths = [path for suffix in (".a", ".o") for path in files if path.endswith(suffix)]
    for path, member in _objects_holding(target, paths, [f"{name}\0" for name in names]):
        for name in member.defined.intersection(names):
            found.setdefault(name, path)
    return found


def archived_twins(
    target: Target, files: Sequence[str], names: Sequence[str]
) -> dict[str, tuple[str, str]]:
    """Map each name to the archive member and symbol that define it in the other ABI."""
    fragments = {name: search_fragments(name) for name in names[:_MAX_NAMES]}
    archives = [path for path in files if path.endswith(".a")]
    samples = [part for parts in fragments.values() for part in parts]
    return {
        name: (member.label, other)
        for _, member in _objects_holding(target, archives, samples)
        for name, parts in fragments.items()
        for other in sorted(member.defined)
        if any(part in other for part in parts)
        if (difference := compare(name, other)) and difference.kind == "string-abi"
    }


def _objects_holding(
    target: Target, paths: Sequence[str], texts: Sequence[str]
) -> "Iterator[tuple[str, ObjectFile]]":
    from symcheck.formats.objects import read_objects

    samples = [text.encode("utf-8", "surrogateescape") for text in texts[:_MAX_NAMES]]
    for path in _within_budget(target, paths if samples else (), _MAX_OBJECT):
        content = target.tree.read_bytes(path, _MAX_OBJECT)
        if any(sample in content for sample in samples):  # parsing is far slower than this
            members = read_objects(target.reader, target.tree.locate(path))
            yield from ((path, member) for member in members)


def _within_budget(target: Target, paths: Sequence[str], each: int) -> Iterator[str]:
    """Yield the first files, until reading `each` bytes of them would pass the budget."""
    room = _MAX_BYTES
    for path in paths[:_MAX_FILES]:
        with suppress(OSError):
            room -= min(target.tree.stamp(path).size, each)
        if room < 0:
            return
        yield path


def outdated_object(target: Target, files: Sequence[str], source: str, image: Image) -> str | None:
    """The object that went into the binary from that source, if the source has changed since."""
    from symcheck.formats.objects import read_objects

    name, tree = posixpath.basename(source), target.tree
    endings = (f"/{name}.o", f"/{name.rpartition('.')[0]}.o")
    for path in (path for path in files if path.endswith(endings)):
        with suppress(OSError):
            if tree.stamp(path).modified < tree.stamp(source).modified:
                members = read_objects(target.reader, tree.locate(path))
                if any(image.exports.defines(one) for m in members for one in m.defined):
                    return path
    return None


def abi_overrides(target: Target, files: Sequence[str], wanted: int) -> list[str]:
    """The sources and headers that define the ABI macro to the other value."""
    define = re.compile(
        rf"(?m)^[ \t]*+#[ \t]*+define[ \t]++_GLIBCXX_USE_CXX11_ABI[ \t]++{1 - wanted}"
    )
    paths = [path for path in files if path.endswith((*SOURCE_SUFFIXES, *HEADER_SUFFIXES))]
    texts = ((path, target.tree.read_text(path, _MAX_SOURCE)) for path in paths[:_MAX_FILES])
    overriding = (path for path, text in texts if "_CXX11_ABI" in text and define.search(text))
    return list(map(target.tree.relative, overriding))


def defining_sources(target: Target, files: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each function to a source that seems to define it."""
    patterns = {
        name: pattern for name in names[:_MAX_NAMES] if (pattern := _definition_pattern(name))
    }
    found: dict[str, str] = {}
    sources = [path for path in files if path.endswith(SOURCE_SUFFIXES)] if patterns else []
    for path in _within_budget(target, sources, _MAX_SOURCE):
        text = target.tree.read_text(path, _MAX_SOURCE)
        for name, pattern in patterns.items():
            if name not in found and pattern.search(text):
                found[name] = path
    return found


def is_inline_only(target: Target, source: str, name: str) -> bool:
    """Whether a C source defines a function as plain `inline`, which emits no code."""
    words, called = r"[^;{(]{0,200}\b", rf"{re.escape(name)}\s?\("
    plain_inline = rf"(?m)^[ \t]*+inline\b(?!{words}(?:static|extern)\b){words}{called}"
    return source.endswith(".c") and bool(
        re.search(plain_inline, target.tree.read_text(source, _MAX_SOURCE))
    )


def _definition_pattern(name: str) -> re.Pattern[str] | None:
    parsed = parse_name(name)
    if parsed.kind not in ("c", "function") or not parsed.base.lstrip("~").isidentifier():
        return None
    is_member = bool(parsed.scope) and parsed.scope[-1][:1].isupper()
    spelled = re.escape(f"{parsed.scope[-1]}::{parsed.base}" if is_member else parsed.base)
    body = r"\s?\([^(){};]{0,2000}\)[\s\w]{0,40}(?:\{|:[^:])"
    return re.compile(rf"{spelled}(?<=[\s*&:]{spelled}){body}")
