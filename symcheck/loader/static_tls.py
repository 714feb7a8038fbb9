"""The reserve from which libraries built for initial-exec TLS take their blocks."""

import re
from collections.abc import Mapping, Sequence

from symcheck.loader.failures import StaticTls
from symcheck.loader.objects import Loaded
from symcheck.loader.process import TlsReserve

# glibc keeps 1,152 bytes, and 512 more that a tunable can change.
_FIXED, _OPTIONAL = 1152, 512
# Builds differ by about this much in how the reserve is rounded.
_MARGIN = 64


def initial_reserve(objects: Sequence[Loaded], variables: Mapping[str, str]) -> TlsReserve:
    tunables = variables.get("GLIBC_TUNABLES", "")
    tuned = re.findall(r"glibc\.rtld\.optional_static_tls=(0x[0-9a-fA-F]+|[1-9][0-9]*|0)", tunables)
    optional = int(tuned[-1], 0) if tuned else _OPTIONAL
    alignments = [loaded.binary.tls.alignment for loaded in objects if loaded.binary.tls]
    return TlsReserve(_FIXED + optional, max([64, *alignments]), frozenset(objects), optional)


def place(
    reserve: TlsReserve, owner: Loaded, *, is_new: bool
) -> tuple[TlsReserve, StaticTls | None]:
    """Put the owner's whole thread-local block in the reserve."""
    block = owner.binary.tls
    if block is None or owner in reserve.placed:
        return reserve, None
    reserve = reserve._replace(placed=reserve.placed | {owner})
    room = max(reserve.free, 0)
    if block.memory_size > reserve.free + _MARGIN or block.alignment > reserve.alignment:
        message = f"{owner.path}: cannot allocate memory in static TLS block"
        return reserve, StaticTls(message, owner, room)
    free = reserve.free - block.memory_size
    reserve = reserve._replace(free=free - free % max(block.alignment, 1))
    # A block that has been used dynamically cannot move, and we cannot know whether it has.
    if reserve.free < reserve.doubtful or not is_new:
        return reserve, StaticTls(None, owner, room, "unknown")
    return reserve, None


def place_if_room(reserve: TlsReserve, owner: Loaded) -> TlsReserve:
    """TLS descriptors use the reserve while it lasts, and never fail."""
    block = owner.binary.tls
    if block is None or owner in reserve.placed or block.memory_size > reserve.optional:
        return reserve
    size = block.memory_size
    return reserve._replace(optional=reserve.optional - size, doubtful=reserve.doubtful + size)
