"""A file tree in which wheels' members lie where an installer would put them."""

import errno
import os
import posixpath
import stat
from collections.abc import Iterator

from symcheck.formats.names import is_library_name
from symcheck.host import disk
from symcheck.host.files import MAX_TEXT, FileTree
from symcheck.host.paths import native, ours
from symcheck.packages.archive import Archive, Member
from symcheck.packages.wheel import MAX_PATH, Wheel

_MAX_LINKS = 40  # as in Linux


class WheelTree(FileTree):
    """Members laid over another tree. One is inflated when something first asks where it is."""

    def __init__(self, below: FileTree, hidden: set[str]) -> None:
        super().__init__(below.start)
        self._below, self._hidden = below, hidden
        self._files: dict[str, tuple[Archive, Member]] = {}
        self._folders: dict[str, set[str]] = {"/": set()}
        self._records: dict[str, bytes] = {}
        self._copy: tuple[str, str] | None = None
        self._real_folders: dict[str, str | None] = {}
        self._real_below: dict[str, str | None] = {}

    def add(self, wheel: Wheel, site: str, prefix: str, installer: str = "") -> None:
        listed = []
        for name, member in wheel.members.items():
            path = wheel.destination(name, site, prefix)
            self._files[path] = wheel.archive, member
            self._register_folders_of(path)
            if name.endswith(".py") or is_library_name(name):
                listed.append(
                    f"{name if path == f'{site}/{name}' else disk.relpath(path, site)},,\n"
                )
        # An installer writes RECORD anew, with the places that the files went to.
        record = f"{site}/{wheel.info_folder}/RECORD"
        self._records[record] = os.fsencode("".join(listed))
        self._records[f"{site}/{wheel.info_folder}/INSTALLER"] = installer.encode()

    def add_archive(self, archive: Archive, folder: str) -> None:
        """Lay a plain zip's members in a folder. A link counts only if it leads to a member."""
        members = {
            posixpath.normpath(f"/{one.filename}").lstrip("/"): one for one in archive.members
        }
        for name in members:
            if member := _followed(archive, members, name):
                self._files[f"{folder}/{name}"] = archive, member
                self._register_folders_of(f"{folder}/{name}")

    def laid_in(self, folder: str) -> set[str]:
        """The names in a real folder that come from wheels, those of a tree below too."""
        below = self._below.laid_in(folder) if isinstance(self._below, WheelTree) else set()
        return self._folders.get(folder, set()) | below

    def on_disk(self, path: str) -> str:
        """Return where a real process finds a path, once `copy_out` has run."""
        real = self.real_path(path)
        is_copied = self._copy and f"{real}/".startswith(f"{self._copy[1]}/")
        if self._copy and is_copied:
            real = self._copy[0] + real.removeprefix(self._copy[1])
        return real if is_copied else self.absolute(path)

    def copy_out(self, top: str, scratch: str) -> None:
        """Lay a folder out in `scratch`: the wheels' files, and links to the rest."""
        self._copy, pending = (ours(scratch), top.rstrip("/")), [top]
        for folder in pending:  # it grows as we go
            copy = scratch + folder.removeprefix(self._copy[1])
            os.makedirs(copy, exist_ok=True)
            laid = self.laid_in(folder)
            for name in self.names(folder):
                path = posixpath.join(folder, name)
                if name not in laid:
                    os.symlink(native(path), f"{copy}/{name}", self.is_dir(path))
                elif self.is_dir(path):
                    pending.append(path)
                else:
                    os.link(self.locate(path), f"{copy}/{name}")

    def locate(self, path: str) -> str:
        real = self._resolve(path)
        if real in self._files:
            archive, member = self._files[real]
            return archive.inflate(member)
        return (
            "/" if real in self._folders and not self._is_below(real) else self._below.locate(real)
        )

    def real_path(self, path: str) -> str:
        try:
            return self._resolve(path)
        except (OSError, ValueError):
            return self.absolute(path)

    def names(self, directory: str) -> list[str]:
        _, folders, files = next(self.walk(directory))
        return sorted((*folders, *files))

    module_names = names

    def forbids_execution(self, path: str) -> bool:
        """Whether the file is on a `noexec` mount. A member is not installed, so never."""
        real = self.real_path(path)
        return real not in self._files and self._below.forbids_execution(real)

    def may_read(self, path: str) -> bool:
        return (real := self.real_path(path)) in self._files or self._below.may_read(real)

    def read_bytes(self, path: str, limit: int = MAX_TEXT) -> bytes:
        if path in self._records:
            return self._records[path]
        if not self.is_file(path):
            return b""
        real = self._resolve(path)
        if real not in self._files:
            return self._below.read_bytes(real, limit)
        archive, member = self._files[real]
        return archive.read(member, limit)

    def walk(self, directory: str) -> Iterator[tuple[str, list[str], list[str]]]:
        pending = [(directory, self.real_path(directory))]
        while pending:
            parent, real = pending.pop()
            start, own = real.rstrip("/") + "/", self._folders.get(real, set())
            below = self._below.walk(real) if self._is_below(real) else iter(())
            _, folders, files = next(below, (real, [], []))
            folders, files = (
                [name for name in names if name not in own and start + name not in self._hidden]
                for names in (folders, files)
            )
            folders = sorted((*folders, *(n for n in own if start + n not in self._files)))
            files = sorted((*files, *(n for n in own if start + n in self._files)))
            yield parent, folders, files
            inner = ((posixpath.join(parent, name), start + name) for name in reversed(folders))
            pending += [(path, place) for path, place in inner if not disk.islink(place)]

    def _mode(self, path: str) -> int:
        try:
            real = self._resolve(path)
        except (OSError, ValueError):
            return 0
        if real in self._files or real in self._folders:
            return stat.S_IFREG if real in self._files else stat.S_IFDIR
        return self._below._mode(real)

    def _register_folders_of(self, path: str) -> None:
        while path != "/":
            path, name = posixpath.split(path)
            is_known = path in self._folders
            self._folders.setdefault(path, set()).add(name)
            if is_known:
                return

    def _resolve(self, path: str) -> str:
        real = self._real(path if path.startswith("/") else f"{self.cwd}/{path}")
        if real is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return real

    def _real(self, path: str) -> str | None:
        if path in self._files or path in self._folders:
            return path
        folder, _, name = path.rpartition("/")
        if folder not in self._real_folders:
            real: str | None = "/"
            for part in folder.split("/"):
                real = self._step(real, part)
            self._real_folders[folder] = real
        return self._step(self._real_folders[folder], name)

    def _step(self, folder: str | None, name: str) -> str | None:
        """Return the real path of one name in a real folder, or None if there is none."""
        if folder is None or name in ("", ".", ".."):
            return folder and (posixpath.dirname(folder) if name == ".." else folder)
        path = f"{folder.rstrip('/')}/{name}"
        if path in self._files or path in self._folders:
            return path
        if path not in self._real_below:
            real = self._below.real_path(path) if self._is_below(path) else None
            self._real_below[path] = None if real is None or self._is_hidden(real) else real
        return self._real_below[path]

    def _is_below(self, real: str) -> bool:
        return self._below.exists(real) and not self._is_hidden(real)

    def _is_hidden(self, real: str) -> bool:
        while real and real not in self._hidden:
            real = real.rpartition("/")[0]
        return bool(real)


def _followed(archive: Archive, members: dict[str, Member], name: str) -> Member | None:
    for _ in range(_MAX_LINKS):
        if (member := members.get(name)) is None or not stat.S_ISLNK(member.external_attr >> 16):
            return member if name and len(name) <= MAX_PATH else None
        target = os.fsdecode(archive.read(member, MAX_PATH))
        name = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    return None
