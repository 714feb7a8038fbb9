"""The wheels that may be installed beside the one under check."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import makedirs

from symcheck.errors import InputError
from symcheck.host.cache_files import digest
from symcheck.host.files import FileTree
from symcheck.host.scratch import scratch_folder
from symcheck.packages.wheel import Wheel, WheelName


class Wheelhouse:
    """Opens each wheel once. Forked workers share the members that any of them has inflated."""

    def __init__(self, scratch: str, named: Iterable[str]) -> None:
        """`named` are wheels and folders of wheels, which count as installed wherever they fit."""
        self._scratch, self._opened = scratch, dict[str, Wheel]()
        self._contents: dict[str, str] = {}
        self.named = [one for path in dict.fromkeys(named) for one in self._names_at(path)]
        self._offered: dict[WheelName, None] = {}

    def hold(self, contents: Mapping[str, str]) -> None:
        """Note the files that hold wheels which are not at their own paths, as fetched ones."""
        self._contents |= contents

    def offer(self, paths: Iterable[str]) -> None:
        """Add wheels that are installed only if they are required."""
        self._offered |= dict.fromkeys(filter(None, map(WheelName.parse, paths)))

    def offer_neighbours(self, paths: Iterable[str]) -> None:
        on_disk = (path for path in paths if path not in self._contents)
        for folder in dict.fromkeys(map(posixpath.dirname, on_disk)):
            self.offer(posixpath.join(folder, name) for name in FileTree().names(folder or "."))

    def candidates(self, project: str, admits: Callable[[str], bool]) -> list[WheelName]:
        """Return a project's wheels, the preferred first: named ones, then the newest admitted."""
        named = [one for one in reversed(self.named) if one.name == project]
        offered = [one for one in self._offered if one.name == project and admits(one.version)]
        named.sort(key=lambda one: admits(one.version), reverse=True)
        return named or sorted(offered, key=_age, reverse=True)

    def open(self, path: str) -> Wheel:
        if path not in self._opened:
            makedirs(folder := f"{self._scratch}/{digest(path)}", exist_ok=True)
            self._opened[path] = Wheel(path, folder, self.content_of(path))
        return self._opened[path]

    def content_of(self, path: str) -> str:
        return self._contents.get(path, "")

    def _names_at(self, path: str) -> list[WheelName]:
        if not FileTree().is_dir(path):
            return [self.open(path).file_name]  # opened now, so that a bad one is refused at once
        found = list(filter(None, map(WheelName.parse, FileTree().glob(path, "*.whl"))))
        if not found:
            raise InputError(f"{path}: no wheels in it, for --with")
        return sorted(found, key=_age)


def _age(wheel: WheelName) -> list[int]:
    """Return a key that sorts the oldest release first."""
    return [int(number) for number in re.findall(r"\d+", re.split(r"[^\d.]", wheel.version)[0])]


@contextmanager
def open_wheelhouse(named: Iterable[str]) -> Iterator[Wheelhouse]:
    with scratch_folder() as folder:
        yield Wheelhouse(folder, named)
