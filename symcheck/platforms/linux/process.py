"""What ld.so keeps about a process, beyond what every loader does."""

from dataclasses import dataclass
from typing import NamedTuple, cast

from symcheck.formats.elf.image import ElfImage
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Process


class TlsReserve(NamedTuple):
    """The room for thread-local blocks that must lie at a fixed offset."""

    free: int = 0
    alignment: int = 64
    placed: frozenset[Loaded] = frozenset()
    optional: int = 0  # how much of it TLS descriptors may still take
    # The real figure may be this much less than `free`, or `margin` more.
    doubtful: int = 0
    margin: int = 0
    sure_alignment: int = 64  # what every build allows; `alignment` is what some build does


@dataclass(frozen=True, eq=False, repr=False)
class LinuxProcess(Process):
    """A process, with the state that earlier loads have left in ld.so."""

    tls: TlsReserve = TlsReserve()  # noqa: RUF009 - it is immutable
    executable_stack: bool = False
    moved: tuple[Loaded, ...] = ()  # the loader's list, as it was when a filter last changed it

    @property
    def library_path(self) -> str:
        return self.variables.get("LD_LIBRARY_PATH", "")


# The shared types say `Process` and `Image`; this loader only ever puts its own kinds in them.


def linux(process: Process) -> LinuxProcess:
    return cast(LinuxProcess, process)


def elf_of(loaded: Loaded) -> ElfImage:
    return cast(ElfImage, loaded.image)
