"""One Windows: this machine, or an assumed one."""

from dataclasses import dataclass, replace

from symcheck.formats.header import Processor
from symcheck.platforms.platform import AssumedPython


@dataclass(eq=False, repr=False)
class WindowsSystem:
    processor: Processor
    folder: str = ""  # System32, if it is there to be read
    python: AssumedPython | None = None  # takes the place of any that it would start
    lacks_python: bool = False
    version: tuple[int, ...] = (10, 0)
    cpu_level: int = 0
    cpu_features: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return "Windows"

    @property
    def default_folders(self) -> tuple[str, ...]:
        return (self.folder,) if self.folder else ()

    def library_folders(self) -> list[str]:
        return []  # System32 is searched anyway, and has thousands of files to read

    def places_of(self, name: str) -> list[str]:
        return [f"{folder}/{name}" for folder in self.default_folders]

    def without_python(self) -> "WindowsSystem":
        return replace(self, lacks_python=True)
