"""Writes a copy of a library with other needs. This runs in the sandbox."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError
from symcheck.formats.elf import constants as elf

if TYPE_CHECKING:
    from lief.ELF import Binary

Strings = Sequence[tuple[int, str]]  # the dynamic entries that hold a string


def write_copy(path: str, output: str, strings: Strings, clears_stack: bool) -> None:
    import lief

    lief.logging.disable()
    with open(path, "rb") as source, open(output, "wb") as copy:  # LIEF takes only UTF-8 paths
        binary = lief.ELF.parse(f"/proc/self/fd/{source.fileno()}")
        if binary is None:
            raise DamagedError("it cannot be parsed as ELF")
        _set_needed(binary, [text for tag, text in strings if tag == elf.DT_NEEDED])
        _set_search_path(binary, dict(strings))
        if clears_stack:
            _clear_executable_stack(binary)
        copy.write(binary.write_to_bytes())


def _set_needed(binary: "Binary", names: list[str]) -> None:
    """Their order decides which definition wins, and LIEF adds each at the front."""
    from lief.ELF import DynamicEntry

    old = list(map(str, binary.libraries))
    if names == old:
        return
    renamed = dict(zip(old, names, strict=False))
    for requirement in binary.symbols_version_requirement:
        requirement.name = renamed.get(str(requirement.name), str(requirement.name))
    binary.remove(DynamicEntry.TAG.NEEDED)
    for name in reversed(names):
        binary.add_library(name)


def _set_search_path(binary: "Binary", strings: dict[int, str]) -> None:
    from lief.ELF import DynamicEntry, DynamicEntryRpath, DynamicEntryRunPath

    binary.remove(DynamicEntry.TAG.RPATH)
    binary.remove(DynamicEntry.TAG.RUNPATH)
    if rpath := strings.get(elf.DT_RPATH):
        binary.add(DynamicEntryRpath(rpath))
    if runpath := strings.get(elf.DT_RUNPATH):
        binary.add(DynamicEntryRunPath(runpath))


def _clear_executable_stack(binary: "Binary") -> None:
    from lief.ELF import Segment

    stack = binary.get(Segment.TYPE.GNU_STACK)
    if stack is None:
        raise DamagedError("it has no stack flag to clear, so it has to be linked again")
    stack.flags = Segment.FLAGS.R | Segment.FLAGS.W
