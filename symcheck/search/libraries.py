"""Looks further than the loader does: in the file's project, the environment and the system."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import filterfalse, islice

from symcheck.formats.image import Image, Import
from symcheck.formats.names import is_library_name, name_asked_for, stem_of
from symcheck.frameworks import nvidia
from symcheck.loading.failures import Unresolved
from symcheck.packages.entry_points import entry_points
from symcheck.search.project import project_files
from symcheck.search.qt_bindings import without_other_bindings
from symcheck.targets.target import Target

_NO_LIBRARIES = ("__pycache__", "include", "node_modules", ".git")
_OF_KERNEL = ("dev", "proc", "sys")
_BESIDE = ("lib", "lib64", "Library/bin", "DLLs")  # under a prefix
_MAX_ENTRIES, _KEPT_SEARCHES = 100, 32
_MAX_FOLDERS = 50_000  # of one entry on sys.path, which may be a whole home folder


def _is_for_linking(path: str, image: Image) -> bool:
    """Whether it is a library, rather than an extension module or a plugin."""
    is_named_so = posixpath.basename(path).startswith("lib") or image.name
    return bool(is_named_so) and not entry_points(image)


class LibraryFinder:
    def __init__(self, target: Target) -> None:
        self._target, self._tree = target, target.tree
        self.link_folders: list[str] = []  # those of a build command, where there is one
        self.nearby = cache(self._find_nearby)
        self.project_files = cache(lambda folder: project_files(target, folder))
        # Many files may fail alike, and there are thousands of libraries to ask for each.
        self.is_for_linking = cache(_is_for_linking)
        self._library = cache(target.library)
        self._in_project = cache(self._find_in_project)
        self._usable = lru_cache(_KEPT_SEARCHES)(self._find_usable)
        self._linkable = lru_cache(_KEPT_SEARCHES)(self._find_linkable)
        self._holders: Callable[..., dict[str, Image]] = lru_cache(_KEPT_SEARCHES)(
            self._find_holders
        )

    def all(self, near: str) -> list[str]:
        """Every library that might be meant for that file, the closest to it first."""
        paths = dict.fromkeys((*self.nearby(near), *self._installed, *self.system))
        return without_other_bindings(near, paths)

    def outside_system(self, near: str) -> list[str]:
        paths = dict.fromkeys((*self.nearby(near), *self._installed))
        return without_other_bindings(near, filterfalse(set(self.system).__contains__, paths))

    def _find_nearby(self, path: str) -> list[str]:
        """Return the libraries on a file's search path, link folders and project."""
        image, origin = self._target.library(path), posixpath.dirname(self._tree.absolute(path))
        folders = image.search_folders(origin)[:_MAX_ENTRIES] if image else []
        searched = [posixpath.normpath(folder) for folder in folders if folder.startswith("/")]
        own = self._in_project(origin)
        return list(dict.fromkeys((*self._directly_in([*searched, *self.link_folders]), *own)))

    def _find_in_project(self, folder: str) -> list[str]:
        files = self.project_files(folder)
        return [file for file in files if is_library_name(posixpath.basename(file))]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in (*self._installed, *self.system):
            index.setdefault(name_asked_for(path), []).append(path)
        return index

    def files_near(self, path: str) -> list[str]:
        return self.project_files(posixpath.dirname(self._tree.absolute(path)))

    def named(self, name: str, near: str) -> list[str]:
        """The usable files of exactly that name, each once."""
        wanted = name_asked_for(name)
        own = (path for path in self.nearby(near) if name_asked_for(path) == wanted)
        found = self.usable(without_other_bindings(near, (*own, *self._by_name.get(wanted, ()))))
        return list(found or self.usable(p for p in self._in_root if name_asked_for(p) == wanted))

    @cached_property
    def _in_root(self) -> list[str]:
        """Every library of another machine's tree. This machine's disk is too large to search."""
        found: list[str] = []
        walk = iter(()) if self._target.is_this_machine else self._tree.walk("/")
        for parent, folders, names in islice(walk, _MAX_FOLDERS):
            skipped = (*_NO_LIBRARIES, "stubs", *(_OF_KERNEL if parent == "/" else ()))
            folders[:] = [folder for folder in folders if folder not in skipped]
            found += (posixpath.join(parent, name) for name in names if is_library_name(name))
        return found

    def relatives(self, name: str, near: str) -> list[str]:
        """Return the other versions of a library."""
        start = f"/{stem_of(name)}."
        paths = [
            path for path in self.all(near) if start in path and stem_of(path) == stem_of(name)
        ]
        return list(self.usable(sorted(paths, key=lambda path: path.endswith(".so"))))

    def definers(self, failures: Iterable[Unresolved], near: str) -> dict[Unresolved, str]:
        """Map each missing symbol to the first shared object that defines it, if any does."""
        pending = {failure.symbol: failure for failure in failures}
        found = {}
        for path, image in self.holders(pending, near).items():
            for symbol in image.satisfies(pending):
                found[pending.pop(symbol)] = path
        return found

    def holders(self, imports: Iterable[Import], near: str) -> Mapping[str, Image]:
        """Return the libraries near that file that define any of the imports."""
        wanted = tuple(imports)
        return self._holders(wanted, tuple(self.all(near))) if wanted else {}

    def usable(self, paths: Iterable[str]) -> Mapping[str, Image]:
        """Return the paths that are libraries for this machine, with one name for each file."""
        return self._usable(tuple(paths))

    def linkable(self, paths: Iterable[str]) -> Mapping[str, Image]:
        """Return the usable libraries that are not extension modules or plugins."""
        return self._linkable(tuple(paths))

    def _find_linkable(self, paths: Sequence[str]) -> dict[str, Image]:
        return {p: one for p, one in self.usable(paths).items() if self.is_for_linking(p, one)}

    def _find_holders(self, wanted: Sequence[Import], paths: Sequence[str]) -> dict[str, Image]:
        return {p: image for p, image in self.usable(paths).items() if image.satisfies(wanted)}

    def _find_usable(self, paths: Sequence[str]) -> dict[str, Image]:
        found: dict[Image, str] = {}
        for path in paths:
            image = self._library(path)
            if image and image.is_library:
                found.setdefault(image, path)
        return {path: image for image, path in found.items()}

    @cached_property
    def system(self) -> list[str]:
        target = self._target
        spelling = target.platform.spelling
        names = (spelling.LIBRARY_VARIABLE, "LIBRARY_PATH")
        listed = (
            f for name in names for f in target.variables.get(name, "").split(spelling.SEPARATOR)
        )
        folders = [
            *map(self._tree.absolute, filter(None, listed)),
            *target.system.library_folders(),
            *nvidia.toolkit_folders(target),
        ]
        return list(self._directly_in(folders))

    @cached_property
    def _installed(self) -> list[str]:
        target = self._target
        importable = (*target.import_path.folders, *target.import_path.editable.values())
        folders = [one for one in importable if one not in target.interpreter.standard_folders]
        prefixes = (target.prefix, target.interpreter.base_prefix)
        beside = [f"{prefix}/{name}" for prefix in prefixes for name in _BESIDE]
        return [
            *(path for folder in folders for path in self._libraries_under(folder)),
            *self._directly_in(beside),
        ]

    def _libraries_under(self, top: str) -> Iterator[str]:
        is_site = top in self._target.import_path.site_packages
        for parent, folders, names in islice(self._tree.walk(top), _MAX_FOLDERS):
            if parent == top and not is_site:  # a source checkout: only its packages are installed
                folders[:] = [f for f in folders if self._is_package(f"{top}/{f}")]
            folders[:] = [f for f in folders if f not in _NO_LIBRARIES and not f.endswith("-info")]
            yield from (f"{parent}/{name}" for name in names if is_library_name(name))

    def _is_package(self, folder: str) -> bool:
        return folder.endswith((".libs", "/nvidia")) or self._tree.exists(f"{folder}/__init__.py")

    def _directly_in(self, folders: Iterable[str]) -> Iterator[str]:
        distinct = {
            self._tree.real_path(folder): folder
            for folder in reversed(list(dict.fromkeys(folders)))
        }
        for folder in reversed(distinct.values()):
            yield from (
                f"{folder}/{name}" for name in self._tree.names(folder) if is_library_name(name)
            )
