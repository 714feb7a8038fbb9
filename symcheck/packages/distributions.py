"""What is installed, by pip or conda, and who owns which library."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from symcheck.formats.names import is_library_name, lines_of_libraries, name_asked_for
from symcheck.host.files import FileTree

if TYPE_CHECKING:
    from symcheck.packages.origins import Origin

_NO_PATH = r"[\0\ud800-\udc7f\udd00-\udfff]"  # the system takes no path with these


def canonical_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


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
    def requirements(self) -> tuple[str, ...]:
        """As the metadata spells them, markers included."""
        headers = self.tree.read_text(f"{self.record}/METADATA").partition("\n\n")[0]
        return tuple(found.strip() for found in re.findall(r"(?m)^Requires-Dist:(.*)$", headers))

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        """The shared objects among its files."""
        if text := self.tree.read_text(f"{self.record}/RECORD"):
            base = posixpath.dirname(self.record)
            lines = lines_of_libraries(text)
            names = [line.rsplit(",", 2)[0].strip('"') for line in lines]
        else:
            base = self.record
            names = self.tree.read_text(f"{self.record}/installed-files.txt").splitlines()
        return _library_paths(base, names)


class CondaPackage(Distribution):
    @cached_property
    def installer(self) -> str:
        return "conda"

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        return ()  # conda's are in another language, and name other packages

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        prefix = posixpath.dirname(posixpath.dirname(self.record))
        return _library_paths(prefix, self._strings("files"))

    @property
    def channel(self) -> str:
        """A name or a URL; empty if it is not recorded."""
        channel = next(iter(self._strings("channel")), "")
        is_usable = channel.isprintable() and not channel.startswith("<")  # as in `<unknown>`
        return re.sub(r"/(noarch|(linux|osx|win)-\w+)$", "", channel) if is_usable else ""

    @property
    def depends(self) -> list[str]:
        return self._strings("depends")

    def _strings(self, key: str) -> list[str]:
        import json

        try:
            value: Any = json.loads(self.tree.read_bytes(self.record))[key]
            return [
                one
                for one in ([value] if isinstance(value, str) else value)
                if isinstance(one, str)
            ]
        except (ValueError, LookupError, TypeError, RecursionError):
            return []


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
        """In the order of sys.path, then conda's."""
        return (*self._python_distributions(), *self._conda_packages())

    def get(self, name: str) -> Distribution | None:
        return self._by_name.get(canonical_name(name))

    def owners(self, path: str) -> Sequence[Distribution]:
        """Those that list this library among their files."""
        listed = self._by_file_name.get(name_asked_for(path), {})
        folder = self._real_folder(posixpath.dirname(path)) if listed else ""
        return [
            owner
            for library, owners in listed.items()
            if self._real_folder(posixpath.dirname(library)) == folder
            for owner in owners
        ]

    def libraries_named(self, name: str) -> list[tuple[Distribution, str]]:
        """Each listed file of that name, with its owner. It may have been deleted since."""
        listed = self._by_file_name.get(name_asked_for(name), {})
        return [(owner, path) for path, owners in listed.items() for owner in owners]

    def owner(self, path: str) -> Distribution | None:
        return next(iter(self.owners(path)), None)

    @cached_property
    def _by_name(self) -> dict[str, Distribution]:
        return {found.name: found for found in reversed(self.all)}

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

    def _python_distributions(self) -> Iterator[Distribution]:
        for folder in self._folders:
            for entry in self._tree.names(folder):
                stem, _, kind = entry.rpartition(".")
                if kind in ("dist-info", "egg-info"):
                    name, version, *_ = (*stem.split("-"), "")
                    record = f"{folder}/{entry}"
                    version = version or self._stated_version(record)
                    yield Distribution(canonical_name(name), version, record, self._tree)

    def _stated_version(self, record: str) -> str:
        """`setup.py develop` and Debian leave the version out of the folder's name."""
        text = self._tree.read_text(f"{record}/PKG-INFO", 4096) or self._tree.read_text(
            record, 4096
        )
        found = re.search(r"(?m)^Version: *(\S+)", text)
        return found[1] if found else ""

    def _conda_packages(self) -> Iterator[Distribution]:
        for record in self._tree.glob(self._prefix, "conda-meta/*-*-*.json"):
            name, version, _build = posixpath.basename(record).rsplit("-", 2)
            yield CondaPackage(name, version, record, self._tree)
