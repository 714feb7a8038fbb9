"""A system's library that is not read, and is known only by a rule for the names that it has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from symcheck.formats.header import Header
from symcheck.formats.image import Import
from symcheck.formats.listed import ListedImage, Tables


@dataclass(eq=False, repr=False)
class AssumedImage(ListedImage):
    has: Callable[[Import], bool] = bool

    @classmethod
    def named(cls, name: str, has: Callable[[Import], bool] = bool) -> "AssumedImage":
        return cls(Header(name, (0, hash(name)), 0, 0), Tables((), {}), has=has)

    @property
    def name(self) -> str:
        return self.header.path

    @property
    def needed(self) -> tuple[str, ...]:
        return ()

    @property
    def is_library(self) -> bool:
        return True

    def expand(self, entry: str, origin: str) -> str:
        return entry

    def satisfies(self, imports: Iterable[Import]) -> list[Import]:
        return list(filter(self.has, imports))
