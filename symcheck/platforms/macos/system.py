"""One Mac, or every Mac from some release on."""

from dataclasses import dataclass, replace

from symcheck.formats.header import Processor
from symcheck.platforms.platform import AssumedPython
from symcheck.wording import dotted

_PACKAGE_FOLDERS = ("/opt/homebrew/lib", "/opt/homebrew/opt/libomp/lib", "/opt/local/lib")


@dataclass(eq=False, repr=False)
class MacSystem:
    processor: Processor
    version: tuple[int, ...]
    is_here: bool = False  # if not, `version` is only the oldest that a file has to load on
    python: AssumedPython | None = None  # takes the place of any that it would start
    lacks_python: bool = False
    cpu_level: int = 0
    cpu_features: frozenset[str] = frozenset()
    default_folders: tuple[str, ...] = ("/usr/lib",)

    def __str__(self) -> str:
        return f"macOS {dotted(self.version)}"

    def may_be(self, first: tuple[int, ...], before: tuple[int, ...] = (99,)) -> bool:
        return self.version < before and (self.version >= first or not self.is_here)

    def library_folders(self) -> list[str]:
        return ["/usr/local/lib", *_PACKAGE_FOLDERS] if self.is_here else []

    def places_of(self, name: str) -> list[str]:
        return [f"/usr/local/lib/{name}"] if self.is_here else []

    def without_python(self) -> "MacSystem":
        return replace(self, lacks_python=True)
