"""The nodes and edges of a load graph."""

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple

from symcheck.formats.elf.symbols import Image

Way = Literal[
    "path",
    "already loaded",
    "RPATH",
    "LD_LIBRARY_PATH",
    "RUNPATH",
    "ld.so.cache",
    "default path",
    "not found",
]


class Route(NamedTuple):
    """How a library is looked for."""

    way: Way
    owner: str | None = None  # the file whose RPATH or RUNPATH it is

    def __str__(self) -> str:
        return f"{self.way} of {os.path.basename(self.owner)}" if self.owner else self.way


class SearchStep(NamedTuple):
    """A place where a search did not find the library."""

    route: Route
    place: str
    remark: str = ""  # why a file that is there was passed over


class Loaded:
    """A file in the process. It is equal only to itself."""

    __slots__ = ("image", "name", "origin", "parent", "path", "route")

    def __init__(
        self,
        path: str,
        name: str,
        image: Image,
        route: Route,
        parent: "Loaded | None",
        origin: str,
    ) -> None:
        self.path = path  # as it was opened
        self.name = name  # as it was asked for
        self.image = image
        self.route = route
        self.parent = parent  # the first to ask for it
        self.origin = origin  # what $ORIGIN stands for in it

    def __repr__(self) -> str:
        return f"<Loaded {self.path}>"

    @property
    def file_name(self) -> str:
        return os.path.basename(self.path)

    def lineage(self) -> Iterator["Loaded"]:
        """Itself, then each object up the chain of first requests."""
        current: Loaded | None = self
        while current:
            yield current
            current = current.parent


class Edge(NamedTuple):
    name: str
    provider: Loaded | None  # None if it was not found, or was refused
    route: Route
    is_filter: bool = False
