"""The reserve from which libraries built for initial-exec TLS take their blocks.

glibc: elf/dl-tls.c, _dl_tls_static_surplus_init and _dl_determine_tlsoffset; elf/dl-reloc.c,
_dl_try_allocate_static_tls.
"""

import re
from collections.abc import Mapping, Sequence

from symcheck.formats.elf import constants as elf
from symcheck.loading.failures import StaticTls
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.process import TlsReserve, elf_of
from symcheck.platforms.linux.system import LinuxSystem

# glibc keeps 288 bytes for each namespace, and 512 more. A tunable changes either amount.
_PER_NAMESPACE, _NAMESPACES, _OPTIONAL = 288, 4, 512
_MAX_NAMESPACES = 16
_ALIGNMENT = 64


def initial_reserve(
    objects: Sequence[Loaded], system: LinuxSystem, variables: Mapping[str, str]
) -> TlsReserve:
    is_tunable = system.has(Feature.OPTIONAL_STATIC_TLS)
    tunables = variables.get("GLIBC_TUNABLES", "") if is_tunable else ""
    optional = [_OPTIONAL, *_settings(tunables, "optional_static_tls")][-1]
    counts = (n for n in _settings(tunables, "nns") if 1 <= n <= _MAX_NAMESPACES)
    namespaces = [_NAMESPACES, *counts][-1]
    blocks = [(b.memory_size, b.alignment or 1) for loaded in objects if (b := elf_of(loaded).tls)]
    alignment = max([_ALIGNMENT, *(step for _, step in blocks)])
    free = namespaces * _PER_NAMESPACE + optional
    # Other machines lay the blocks out otherwise, and newer releases add data of their own.
    if system.executable.machine == elf.EM_X86_64 and not system.is_glibc_from(2, 40):
        free, doubtful, margin = free + -(_extent(blocks) + free) % alignment, 0, 0
    else:
        doubtful, margin = _ALIGNMENT, alignment
    if not is_tunable:  # descriptors could take all of it
        optional = free
    is_x86 = system.executable.machine in (elf.EM_X86_64, elf.EM_386)
    sure = alignment if is_x86 else max([16, *(step for _, step in blocks)])
    return TlsReserve(free, alignment, frozenset(objects), optional, doubtful, margin, sure)


def _settings(tunables: str, name: str) -> list[int]:
    """Each value that is given to `glibc.rtld.NAME`, read as C reads a number."""
    pattern = rf"(?:^|:)glibc\.rtld\.{name}=(?:(0[xX][0-9a-fA-F]+|[1-9][0-9]{{0,19}})|(0[0-7]*))"
    found = re.findall(pattern, tunables) if tunables else []
    return [int(octal, 8) if octal else int(other, 0) for other, octal in found]


def place(
    reserve: TlsReserve, owner: Loaded, *, is_new: bool
) -> tuple[TlsReserve, StaticTls | None]:
    """Put the owner's whole thread-local block in the reserve."""
    block = elf_of(owner).tls
    room = max(reserve.free, 0)
    if block is None:  # not thread-local after all: x86's loader divides by its alignment, zero
        dies = elf_of(owner).header.machine in (elf.EM_X86_64, elf.EM_386)
        return reserve, StaticTls(None, owner, room, verdict="crashes") if dies else None
    if owner in reserve.placed:
        return reserve, None
    reserve = reserve._replace(placed=reserve.placed | {owner})
    if block.memory_size > reserve.free + reserve.margin or block.alignment > reserve.alignment:
        message = f"{owner.path}: cannot allocate memory in static TLS block"
        return reserve, StaticTls(message, owner, room, block.memory_size, block.alignment)
    reserve = reserve._replace(free=reserve.free - _bytes_taken(reserve, owner))
    # A block that has been used dynamically cannot move, and we cannot know whether it has.
    if reserve.free < reserve.doubtful or block.alignment > reserve.sure_alignment or not is_new:
        return reserve, StaticTls(None, owner, room, block.memory_size, block.alignment, "unknown")
    return reserve, None


def place_if_room(reserve: TlsReserve, owner: Loaded, *, is_new: bool) -> TlsReserve:
    """Put a block for TLS descriptors in the reserve if it fits. That never fails."""
    block = elf_of(owner).tls
    if block is None or owner in reserve.placed or block.alignment > reserve.alignment:
        return reserve
    cost = _bytes_taken(reserve, owner)
    if cost > min(reserve.optional, reserve.free):
        return reserve
    if not is_new:  # it stays where it is if it has been used
        return reserve._replace(doubtful=reserve.doubtful + cost)
    return reserve._replace(
        free=reserve.free - cost, optional=reserve.optional - cost, placed=reserve.placed | {owner}
    )


def _bytes_taken(reserve: TlsReserve, owner: Loaded) -> int:
    block = elf_of(owner).tls
    assert block
    return block.memory_size + (reserve.free - block.memory_size) % (block.alignment or 1)


def _extent(blocks: Sequence[tuple[int, int]]) -> int:
    """Return the size of the start-up TLS blocks. A small one may fill an alignment gap."""
    end = gap_start = gap_end = 0
    for size, step in blocks:
        if (inside := gap_start + size + -(gap_start + size) % step) <= gap_end:
            gap_start = inside
            continue
        padding = -(end + size) % step
        if padding > gap_end - gap_start:
            gap_start, gap_end = end, end + padding
        end += padding + size
    return end
