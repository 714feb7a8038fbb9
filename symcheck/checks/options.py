"""What a check is asked to do, whether from the command line or the library."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from symcheck.host.paths import ours

Path = str | os.PathLike[str]


FETCH_LIMIT = 1000  # megabytes


class Fetch(NamedTuple):
    """Permission to download wheels."""

    megabytes: int = FETCH_LIMIT
    announce: Callable[[str], None] = lambda step: None  # is given each slow step, in words


class Options(NamedTuple):
    python: str | None = None  # None is the running interpreter
    after: tuple[str, ...] | None = None  # None leaves it to the file
    sysroot: str | None = None
    platform: str | None = None  # a wheel's tag; with it or the next, the target is a stand-in
    python_version: str | None = None
    reader: str = "auto"
    gpus: tuple[str, ...] | None = None  # None asks the driver
    driver: str | None = None  # NVIDIA's; None is this machine's
    verify: bool = False
    ignore: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()  # taken to be installed too
    exclude: tuple[str, ...] = ()  # patterns for libraries that a wheel may expect from outside
    since: str | None = None  # the last release: a wheel, a folder, or a saved inventory
    variables: Mapping[str, str] | None = None  # that Python starts with; None for our own
    env: tuple[str, ...] = ()  # more of them, each as NAME=VALUE
    substitute: tuple[str, str] | None = None  # a path, and the scratch file to read in its place
    fetch: Fetch | None = None
    uses_cache: bool = False
    jobs: int | None = None  # None suits the work to the cores
    progress: Callable[[int, int], None] | None = None  # told how many files are done, of how many

    def with_our_paths(self) -> "Options":
        return self._replace(
            sysroot=self.sysroot and ours(self.sysroot),
            wheels=tuple(map(ours, self.wheels)),
            since=self.since and ours(self.since),
        )

    @property
    def wants_stand_in(self) -> bool:
        return self.platform is not None or self.python_version is not None


def strings(value: Path | Iterable[Path] | None) -> tuple[str, ...]:
    """Return one name or path, or any number of them, as a tuple of strings."""
    if value is None:
        return ()
    items = [value] if isinstance(value, str | bytes | os.PathLike) else value
    return tuple(os.fsdecode(item) for item in items)


def imports_from(after: str | Iterable[str] | None) -> tuple[str, ...] | None:
    return None if after is None else tuple(name for name in strings(after) if name != "none")
