"""Reads what a release's libraries export and need, and caches it."""

import json
import re
import struct
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import zstandard

from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.matching import version_of
from symcheck.formats.reader import Reader
from tools.catalogue.archives import Chunks, members
from tools.catalogue.origins import Origin
from tools.catalogue.sources import Archive

# TensorFlow opens CUDA's libraries at run time; only these files record which versions.
_BUILD_SETTINGS = re.compile(r"/(python/platform/build_info\.py|cuda/cuda_config\.h)$")
_SHARED_OBJECT = re.compile(r"(^|/)lib[^/]*\.so[.\d]*$")


@dataclass(frozen=True)
class Library:
    soname: str
    needed: list[str]
    # `name`, or `name@VERSION` where the origin is versioned.
    exports: list[str]
    versions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Contents:
    libraries: list[Library]
    # The file names of all libraries in a wheel, read or not.
    bundled: list[str]
    build_settings: str


def contents_of(archive: Archive, origin: Origin, cache: Path) -> Contents:
    cached = cache / f"{archive.name}.{archive.sha256[:12]}.json.zst"
    if cached.exists():
        saved = json.loads(zstandard.decompress(cached.read_bytes()))
        return Contents(**saved | {"libraries": [Library(**one) for one in saved["libraries"]]})
    contents = _fetch(archive, origin)
    cache.mkdir(parents=True, exist_ok=True)
    partial = cached.with_suffix(".part")
    saved = vars(contents) | {"libraries": [vars(library) for library in contents.libraries]}
    partial.write_bytes(zstandard.compress(json.dumps(saved).encode()))
    partial.replace(cached)
    return contents


def _fetch(archive: Archive, origin: Origin) -> Contents:
    libraries: dict[str, Library] = {}
    bundled, settings = set(), []
    for path, chunks in members(archive):
        name = path.rpartition("/")[2]
        if _SHARED_OBJECT.search(path):
            bundled.add(name)
        if _BUILD_SETTINGS.search(path):
            settings.append(b"".join(chunks).decode())
        elif re.search(origin.libraries, path):
            # A wheel cannot hold links, so it may hold copies under each of a library's names.
            stem = name.partition(".so")[0]
            if stem not in libraries and (library := _read(name, chunks, origin)):
                libraries[stem] = library
                if origin.one_library:
                    break
    if not libraries:
        raise ValueError(f"{archive.name} has none of the libraries")
    return Contents(list(libraries.values()), sorted(bundled), "\n".join(settings))


def _read(name: str, chunks: Chunks, origin: Origin) -> Library | None:
    with closing(chunks), tempfile.NamedTemporaryFile() as file:
        head = b""
        while len(head) < 4096 and (chunk := next(chunks, None)) is not None:
            head += chunk
        if not head.startswith(b"\x7fELF"):
            return None
        file.write(head)
        end = _loaded_size(head)
        while file.tell() < end:
            if (chunk := next(chunks, None)) is None:
                raise ValueError(f"{name} ends early")
            file.write(chunk)
        file.flush()
        return _describe(name, Path(file.name), origin)


def _loaded_size(head: bytes) -> int:
    """Where the last segment ends. The static symbols and debug data after it are not needed."""
    table, count = struct.unpack_from("<32xQ16xH", head)
    segments = struct.iter_unpack("<8xQ16xQ16x", head[table : table + 56 * count])
    return int(max(offset + size for offset, size in segments))


def _describe(name: str, path: Path, origin: Origin) -> Library:
    with closing(Reader()) as reader:
        image = cast(ElfImage, reader.read(str(path)))
        exports = set()
        for symbol in image.symbols.exports():
            if symbol.name not in image.defined_versions:  # each version is a symbol too
                version = version_of(image.versions, symbol) if origin.versioned else None
                exports.add(f"{symbol.name}@{version.name}" if version else symbol.name)
        defined = image.defined_versions.values() if origin.versioned else ()
        versions = [version.name for version in defined if not version.base]
        return Library(image.name or name, list(image.needed), sorted(exports), versions)
