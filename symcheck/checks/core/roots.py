"""Which of many shared objects are opened on their own, and which only through their users."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from symcheck.errors import ChangedError, LimitError
from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.formats.names import MODULE_ENDINGS, is_library_name, name_asked_for
from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.packages.entry_points import has_entry_point
from symcheck.packages.suffixes import python_tag_of
from symcheck.targets.target import Target

_NOT_SEARCHED = ("__pycache__", "node_modules")


class SharedObject(NamedTuple):
    path: str
    absolute_path: str
    distribution: str | None
    header: Header
    image: Image | None  # None if it is damaged, or another machine's

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def names(self) -> set[str]:
        """Those under which another file might ask for it."""
        own = (self.image.name if self.image else None) or self.name
        return {name_asked_for(self.name), name_asked_for(own)}

    @property
    def is_module(self) -> bool:
        try:
            is_entered = self.image is not None and has_entry_point(self.image, self.absolute_path)
        except LimitError:  # so it is checked on its own, and costs the others nothing
            return True
        return is_entered or bool(python_tag_of(self.name))

    @property
    def is_allocator(self) -> bool:
        """It replaces `malloc`, which works only if it is preloaded or linked to a program."""
        try:
            return bool(self.image and self.image.exports.defines("malloc")) and not self.is_module
        except LimitError:
            return False

    @property
    def is_vendored(self) -> bool:
        return (".libs/" in self.path or "/.dylibs/" in self.path) and not self.is_module


def searched_folders(tree: FileTree, top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `walk`, without the environments and hidden folders in it, except a vendored `.libs`."""
    for parent, folders, names in tree.walk(top):
        if parent != top and ("pyvenv.cfg" in names or "conda-meta" in folders):
            folders.clear()
            names.clear()
        folders[:] = [
            f
            for f in folders
            if f not in _NOT_SEARCHED and (f[0] != "." or f in (".libs", ".dylibs"))
        ]
        yield parent, folders, names


def libraries_under(target: Target, top: str, errors: list[str] | None = None) -> Iterator[str]:
    """A folder that cannot be listed is added to `errors`."""
    unlisted = {top}
    for parent, folders, names in searched_folders(target.tree, top):
        unlisted.discard(parent)
        unlisted.update(posixpath.join(parent, folder) for folder in folders)
        yield from (posixpath.join(parent, n) for n in names if is_library_name(n))
    if errors is not None:
        denied = (folder for folder in sorted(unlisted) if not disk.is_readable(folder))
        errors += [f"{folder}: permission denied" for folder in denied if disk.isdir(folder)]


def shared_objects(
    target: Target, paths: Mapping[str, str | None], errors: list[str]
) -> list[SharedObject]:
    """Those that are meant to be loaded, sorted. `paths` gives each one's distribution."""
    found = []
    for path in sorted(paths):
        if is_library_name(path) and not is_library_name(path, target.platform.format):
            continue  # it is named for another system
        try:
            header = target.header(path)
        except FileNotFoundError:  # whatever needs it will say so
            continue
        except OSError as error:
            errors.append(f"{path}: {(error.strerror or 'cannot be read').lower()}")
            continue
        except ChangedError as error:
            errors.append(str(error.refusing(path)))
            continue
        if header.processor or not _is_something_else(path, header):
            found.append(
                SharedObject(
                    path, target.tree.absolute(path), paths[path], header, target.library(path)
                )
            )
    return found


def users_of(files: Iterable[SharedObject]) -> dict[str, list[SharedObject]]:
    """For each name, the files that need a library of that name."""
    users: dict[str, list[SharedObject]] = {}
    for file in files:
        for name in file.image.needed if file.image else ():
            users.setdefault(posixpath.basename(name), []).append(file)
    return users


def is_for_another_python(target: Target, path: str) -> bool:
    """One of several builds of a module, of which this Python imports another."""
    stem, suffixes = path.removesuffix(python_tag_of(path)), target.interpreter.suffixes
    return path[len(stem) :] not in ("", *suffixes) and any(
        target.tree.is_file(stem + suffix) for suffix in suffixes
    )


def _is_something_else(path: str, header: Header) -> bool:
    """A checksum, a linker script, or a link that a zip file has turned into its target's name."""
    harmless = (Format.LINKER_SCRIPT, Format.FLATTENED_LINK, Format.DIRECTORY)
    return not path.endswith(MODULE_ENDINGS) or (
        header.format in harmless and not python_tag_of(path)
    )
