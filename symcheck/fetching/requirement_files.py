"""Reads a requirements file, as far as is needed to hand it to an installer that builds nothing.

https://pip.pypa.io/en/stable/reference/requirements-file-format/
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from charset_normalizer import from_bytes
from packaging.requirements import InvalidRequirement, Requirement

from symcheck.errors import InputError
from symcheck.host.files import FileTree
from symcheck.host.paths import native
from symcheck.packages.urls import redact

MAX_BYTES, MAX_REQUIREMENTS = 16 << 20, 5000
_MAX_FILES = 100
_OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[ \t=]*(.*)")
_INCLUDES, _EDITABLE = ("-r", "--requirement"), ("-e", "--editable")
_LINKS = ("-f", "--find-links")
_WITH_PATH = ("-c", "--constraint", *_LINKS)
_OF_INDEX = ("-i", "--index-url", "--extra-index-url", "--no-index", "--pre", "--trusted-host")


class Wanted(NamedTuple):
    requirements: list[str]
    options: list[str]  # the lines that choose the index or constrain the versions
    sources: list[str]  # those that would have to be built, such as a checkout


def read_requirements(tree: FileTree, path: str, variables: Mapping[str, str] = {}) -> Wanted:
    """Read a file and those that it includes. Raises InputError."""
    wanted, files = Wanted([], [], []), [path]
    for file in files:  # it grows as we go
        for number, line in _lines(tree, file):
            if "://" not in line:  # one in a URL is often a secret, and is left to the installer
                line = re.sub(
                    r"\$\{([A-Z0-9_]+)\}", lambda one: variables.get(one[1], one[0]), line
                )
            option, value = found.groups() if (found := _OPTION.fullmatch(line)) else ("", line)
            place = _beside(file, value)
            if option in _INCLUDES:
                files += [place] if place not in files else []
            elif option in _WITH_PATH:
                is_from_cwd = option in _LINKS and not tree.exists(place)
                place = _beside("", value) if is_from_cwd else place
                wanted.options.append(f"{option} {_as_url(tree, place)}")
            elif option == "--no-binary":
                wanted.sources.extend(redact(n.strip()) for n in value.split(",") if n != ":none:")
            elif option in _OF_INDEX:
                wanted.options.append(line)
            elif option in _EDITABLE or (not option and _is_source(value)):
                wanted.sources.append(redact(value))
            elif not option:
                wanted.requirements.append(_requirement(tree, value, f"{file}:{number}"))
        if len(files) > _MAX_FILES or len(wanted.requirements) > MAX_REQUIREMENTS:
            limits = f"{MAX_REQUIREMENTS:,} requirements or {_MAX_FILES} files"
            raise InputError(f"{path}: it is past the limit of {limits}")
    return wanted


def text_of(tree: FileTree, path: str) -> str:
    """Return a list of requirements or a lock file as text. Raises InputError."""
    if not tree.is_file(path):
        raise InputError(f"{redact(path)}: no such file")
    content = tree.read_bytes(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if (text := from_bytes(content).best()) is None:
        raise InputError(f"{path}: it is not text")
    return str(text)


def _lines(tree: FileTree, path: str) -> Iterator[tuple[int, str]]:
    """Yield each logical line with the number of its last, without comments and hashes."""
    pending = ""
    for number, line in enumerate([*text_of(tree, path).splitlines(), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", line).rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1]
            continue
        if whole := re.split(r"\s--(?:hash|config-settings|global-option)", pending)[0].strip():
            yield number, whole
        pending = ""


def _is_source(line: str) -> bool:
    place = line.partition(";")[0].strip()
    is_place = "/" in place or place.startswith(".") or place.endswith((".tar.gz", ".zip"))
    return is_place and not re.search(r"\.whl(?:[#?\[].*)?$", place)


def _requirement(tree: FileTree, line: str, where: str) -> str:
    path, _, marker = map(str.strip, line.partition(";"))
    if path.endswith(".whl") and "://" not in path:
        return _as_url(tree, path) + (marker and f" ; {marker}")
    try:
        return line if re.match(r"\w+://", line) else str(Requirement(line))
    except (InvalidRequirement, RecursionError):
        raise InputError(f"{where}: `{redact(line)[:80]}` is not a requirement") from None


def _beside(file: str, value: str) -> str:
    path = value.strip("\"'")
    return (
        path if "://" in path else posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
    )


def _as_url(tree: FileTree, place: str) -> str:
    from pathlib import Path

    return place if "://" in place else Path(native(tree.absolute(place))).as_uri()
