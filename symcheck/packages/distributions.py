"""What is installed, by pip or conda, and who owns which library."""

import csv
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from symcheck.formats.names import is_library_name, lines_of_libraries, name_asked_for
from symcheck.host.files import FileTree
from symcheck.packages.urls import redact

if TYPE_CHECKING:
    from symcheck.packages.origins import Origin

_NO_PATH = r"[\0\ud800-\udc7f\udd00-\udfff]"  # the system takes no path with these
_FEW_NAMES = 20
_METADATA = re.compile(r"(?:.*/)?site-packages/[^/]+\.(?:dist|egg)-info(?=/|$)")


def canonical_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def project_in(requirement: str) -> str:
    """Return the canonical name that a requirement starts with."""
    return canonical_name(re.split(r"[^\w.-]", requirement)[0])


@dataclass(eq=False, repr=False)
class Distribution:
    """A package with Python metadata."""

    name: str
    version: str
    record: str  # its .dist-info or .egg-info, or its file in conda-meta
    tree: FileTree

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @cached_property
    def installer(self) -> str:
        return self.tree.read_text(f"{self.record}/INSTALLER").strip() or "pip"

    @cached_property
    def origin(self) -> "Origin":
        from symcheck.packages.origins import Origin, origin_of

        if self.installer == "conda":  # its direct_url.json names a folder of the packager's
            return Origin("conda")
        return origin_of(self.tree, self.record, self.name, self.version)

    @cached_property
    def headers(self) -> str:
        """The headers of its metadata, without credentials."""
        return redact(self.tree.read_text(f"{self.record}/METADATA").partition("\n\n")[0])

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        """The Requires-Dist lines, markers included."""
        return tuple(line.strip() for line in re.findall(r"(?m)^Requires-Dist:(.*)$", self.headers))

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        """The shared objects among its files."""
        if text := self.tree.read_text(f"{self.record}/RECORD"):
            base = posixpath.dirname(self.record)
            names = list(record_hashes(lines_of_libraries(text)))
        else:
            base = self.record
            names = self.tree.read_text(f"{self.record}/installed-files.txt").splitlines()
        return _library_paths(base, names)

    @property
    def public_modules(self) -> list[str]:
        """The public modules and packages that RECORD lists, the outermost first."""
        pattern = (
            r"(?m)^((?:[a-zA-Z]\w*/)*?[a-zA-Z]\w*)(?:/__init__\.py|\.py|\.[\w-]+\.(?:so|pyd)),"
        )
        paths = set(re.findall(pattern, self.tree.read_text(f"{self.record}/RECORD")))
        names = (path.replace("/", ".") for path in paths if not re.search(r"\b(conf)?test", path))
        return sorted(names, key=lambda name: (name.count("."), name))

    def recorded_sizes(self) -> dict[str, int]:
        """Return the size that RECORD gives for each shared object, where it gives one."""
        base, text = posixpath.dirname(self.record), self.tree.read_text(f"{self.record}/RECORD")
        return {
            posixpath.normpath(posixpath.join(base, path)): int(size)
            for path, _, size in _rows(lines_of_libraries(text))
            if size.isdecimal() and len(size) < 20
        }

    def lists_any(self, paths: Iterable[str]) -> bool:
        """Whether RECORD lists one of these Python sources."""
        base = f"{posixpath.dirname(self.record)}/"
        names = {path.removeprefix(base) for path in paths if path.startswith(base)}
        text = self.tree.read_text(f"{self.record}/RECORD") if names else ""
        if len(names) < _FEW_NAMES:
            return any(f"\n{name}," in text or text.startswith(f"{name},") for name in names)
        return not names.isdisjoint(line.partition(",")[0] for line in text.split("\n"))


def record_hashes(lines: Iterable[str]) -> dict[str, str]:
    """Return the hash of each path in these lines of a RECORD, up to any malformed line."""
    return {path: digest for path, digest, _ in _rows(lines)}


def _rows(lines: Iterable[str]) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from ([*row, "", ""][:3] for row in csv.reader(lines) if row)


class Ambiguous(Distribution):
    """A project with metadata folders for several versions. Its files may be a mix of them."""

    def __init__(self, candidates: Sequence[Distribution]) -> None:
        first = candidates[0]
        super().__init__(first.name, "", first.record, first.tree)
        self.candidates = candidates

    @cached_property
    def installer(self) -> str:
        return "pip"  # even if one release is conda's, conda cannot clear away the others

    @cached_property
    def origin(self) -> "Origin":
        from symcheck.packages.origins import Origin

        return Origin("unknown")

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        first, *others = (one.requirements for one in self.candidates)
        return tuple(line for line in first if all(line in other for other in others))

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        listed = (path for one in self.candidates for path in one.libraries)
        return tuple(filter(self.tree.exists, dict.fromkeys(listed)))


class CondaPackage(Distribution):
    @cached_property
    def installer(self) -> str:
        return "conda"

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        return ()  # conda's are in another language, and name other packages

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        return _library_paths(self._prefix, self._strings("files"))

    @property
    def channel(self) -> str:
        """A name or a URL; empty if it is not recorded."""
        channel = redact(next(iter(self._strings("channel")), ""))
        is_usable = channel.isprintable() and not channel.startswith("<")  # as in `<unknown>`
        return re.sub(r"/(noarch|(linux|osx|win)-\w+)$", "", channel) if is_usable else ""

    @property
    def depends(self) -> list[str]:
        return self._strings("depends")

    @cached_property
    def metadata_folders(self) -> set[str]:
        """The .dist-info and .egg-info that it has installed."""
        names = (name for name in self._strings("files") if "-info" in name)
        return {f"{self._prefix}/{found[0]}" for found in map(_METADATA.match, names) if found}

    def has_written(self, distribution: Distribution) -> bool:
        """Whether that Python metadata is this package's, and no installer has written it since."""
        if distribution.record not in self.metadata_folders:
            return False
        path = f"{distribution.record}/INSTALLER"
        content = self.tree.read_bytes(path)
        if content.strip() in (b"", b"conda"):
            return True
        # Some packages keep the INSTALLER of the pip that built them.
        with suppress(LookupError, TypeError):
            rows = self._read()["paths_data"]["paths"]
            sizes = (r["size_in_bytes"] for r in rows if f"{self._prefix}/{r['_path']}" == path)
            return len(content) in sizes
        return False

    @property
    def _prefix(self) -> str:
        return posixpath.dirname(posixpath.dirname(self.record))

    @cached_property
    def _fields(self) -> dict[str, Any]:
        """The parts of the record that are used often. The whole may take megabytes."""
        record = self._read()
        files = _as_strings(record.get("files"))
        kept = [name for name in files if "-info" in name or is_library_name(name)]
        return {"files": kept, "channel": record.get("channel"), "depends": record.get("depends")}

    def _strings(self, key: str) -> list[str]:
        return _as_strings(self._fields[key])

    def _read(self) -> dict[str, Any]:
        import json

        try:
            record = json.loads(self.tree.read_bytes(self.record))
        except (ValueError, RecursionError):
            return {}
        return record if isinstance(record, dict) else {}


def _as_strings(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _library_paths(base: str, names: Sequence[str]) -> tuple[str, ...]:
    libraries = (name for name in names if is_library_name(name))
    usable = filterfalse(re.compile(_NO_PATH).search, libraries)
    return tuple(posixpath.normpath(posixpath.join(base, name)) for name in usable)


class Installed:
    def __init__(self, tree: FileTree, folders: Sequence[str], prefix: str) -> None:
        self._tree, self._folders, self._prefix = tree, folders, prefix
        self._real_folder = cache(tree.real_path)

    @cached_property
    def all(self) -> tuple[Distribution, ...]:
        """The distributions in the order of sys.path, then conda's that pip has not replaced."""
        return (*self._python, *(one for one in self.conda if one not in self.superseded))

    @cached_property
    def conda(self) -> tuple[CondaPackage, ...]:
        """The packages in conda's records."""
        records = self._tree.glob(self._prefix, "conda-meta/*-*-*.json")
        parts = ((record, posixpath.basename(record).rsplit("-", 2)) for record in records)
        return tuple(CondaPackage(name, v, record, self._tree) for record, (name, v, _) in parts)

    @cached_property
    def superseded(self) -> tuple[CondaPackage, ...]:
        """The conda packages that pip or uv has replaced, which leaves conda's record in place."""
        foreign = {
            (posixpath.dirname(one.record), one.name)
            for one in (self._python if self.conda else ())
            if one.installer != "conda"
            if isinstance(one, Ambiguous) or not any(p.has_written(one) for p in self.conda)
        }
        return tuple(
            package
            for package in (self.conda if foreign else ())
            if any(_place_of(folder) in foreign for folder in package.metadata_folders)
        )

    def get(self, name: str) -> Distribution | None:
        return self._by_name.get(canonical_name(name))

    def owners(self, path: str) -> Sequence[Distribution]:
        """Return the distributions that list a library among their files."""
        listed = self._by_file_name.get(name_asked_for(path), {})
        folder = self._real_folder(posixpath.dirname(path)) if listed else ""
        here = (path for path in listed if self._real_folder(posixpath.dirname(path)) == folder)
        return [owner for path in here for owner in listed[path]]

    def owners_of_sources(self, paths: Collection[str]) -> list[Distribution]:
        """Return the distributions that list any of these Python sources."""
        return [one for one in self._python if one.lists_any(paths)]

    def owner_of_module(self, path: str) -> Distribution | None:
        return self.owner(path) or next(iter(self.owners_of_sources([path])), None)

    def libraries_named(self, name: str) -> list[tuple[Distribution, str]]:
        """Each listed file of that name, with its owner. It may have been deleted since."""
        listed = self._by_file_name.get(name_asked_for(name), {})
        return [(owner, path) for path, owners in listed.items() for owner in owners]

    def owner(self, path: str) -> Distribution | None:
        return next(iter(self.owners(path)), None)

    @cached_property
    def _by_name(self) -> dict[str, Distribution]:
        return {found.name: found for found in reversed((*self._python, *self.conda))}

    @cached_property
    def _by_file_name(self) -> dict[str, dict[str, list[Distribution]]]:
        index: dict[str, dict[str, list[Distribution]]] = {}
        for distribution in self.all:
            for library in distribution.libraries:
                owners = index.setdefault(name_asked_for(library), {}).setdefault(library, [])
                # A conda package and the Python metadata that it installs are one owner.
                twin = distribution.installer == "conda" and any(
                    owner.installer == "conda" and type(owner) is Distribution for owner in owners
                )
                if not twin:
                    owners.append(distribution)
        return index

    @cached_property
    def _python(self) -> tuple[Distribution, ...]:
        projects: dict[tuple[str, str], list[Distribution]] = {}
        for folder in dict.fromkeys(self._folders):
            for entry in self._tree.names(folder):
                stem, _, kind = entry.rpartition(".")
                if kind in ("dist-info", "egg-info"):
                    name, version, *_ = (*stem.split("-"), "")
                    record = f"{folder}/{entry}"
                    version = version or self._stated_version(record)
                    found = Distribution(canonical_name(name), version, record, self._tree)
                    projects.setdefault((folder, found.name), []).append(found)
        return tuple(one for found in projects.values() for one in self._reconciled(found))

    def _reconciled(self, found: list[Distribution]) -> list[Distribution]:
        """Return one project's metadata folders as one `Ambiguous`, if their versions differ."""
        if len(found) == 1:
            return found
        # An uninstall leaves the folder behind if it holds a file that RECORD does not list.
        found = [one for one in found if one.headers or self._stated_version(one.record)] or found
        # Packagers ship both kinds of folder, and do not always give both the right version.
        is_packaged = all(one.origin.kind == "system" for one in found) or any(
            all(map(package.has_written, found)) for package in self.conda
        )
        is_clear = is_packaged or len({one.version for one in found}) == 1
        return found if is_clear else [Ambiguous(found)]

    def _stated_version(self, record: str) -> str:
        """Return the version in PKG-INFO: `setup.py develop` and Debian omit it from the name."""
        text = self._tree.read_text(f"{record}/PKG-INFO", 4096) or self._tree.read_text(
            record, 4096
        )
        found = re.search(r"(?m)^Version: *(\S+)", text)
        return found[1] if found else ""


def _place_of(record: str) -> tuple[str, str]:
    """Return the folder that holds a .dist-info or .egg-info, and its project's name."""
    folder, entry = posixpath.split(record)
    return folder, canonical_name(entry.rpartition(".")[0].partition("-")[0])
