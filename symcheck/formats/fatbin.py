"""The GPU architectures that a file has code for.

nvcc embeds one fatbin for each compilation unit: a header, then an entry for each cubin and each
PTX text. NVIDIA does not publish the entries' layout, so the tests compare ours with cuobjdump's.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from symcheck.errors import DamagedError, InputError
from symcheck.formats.header import Header
from symcheck.host import disk

_MAGIC, _CUBIN_MAGIC = 0xBA55ED50, b"\x7fELF"
_FATBIN = struct.Struct("<I2xHQ")  # magic, header size, size of the entries
# kind, header size, payload size, architecture, flags, size before any compression
_ENTRY = struct.Struct("<H2xIQ12xI8xQ8xQ")
_PTX, _CUBIN = 1, 2
_ARCH_SPECIFIC, _FAMILY_SPECIFIC = 1 << 20, 1 << 21
_MAX_READS, _MAX_PADDING, _MAX_EMPTY_CUBIN = 500_000, 4096, 4096
_MIN_CUBIN_WITH_CODE = 2048  # all that we can tell a compressed one by
_GPU = re.compile(r"(?:sm_?|compute_)?([1-9]\d?)\.?(\d)([af]?)")
_THOR = {(10, 1), (11, 0)}  # one GPU, which CUDA 13 renumbered
# CUDA's programming guide, "Binary Compatibility": a Tegra shares machine code with no other GPU.
_TEGRA = {(3, 2), (5, 3), (6, 2), (7, 2), (8, 7), *_THOR}


class Architecture(NamedTuple):
    major: int
    minor: int
    suffix: str = ""  # `a`: for this very GPU only. `f`: for it and the later ones of its family

    @classmethod
    def parse(cls, text: str) -> "Architecture":
        """Parse `sm_90`, `sm_90a`, `90` or `9.0`."""
        if not (match := _GPU.fullmatch(text.strip().lower())):
            raise InputError(f"{text!r} is not a GPU architecture, such as sm_90 or 8.6")
        return cls(int(match[1]), int(match[2]), match[3])

    @property
    def number(self) -> str:
        """The part after `sm_` or `compute_` in nvcc's options."""
        return f"{self.major}{self.minor}{self.suffix}"

    def __str__(self) -> str:
        return f"sm_{self.number}"

    def serves(self, gpu: "Architecture", *, as_ptx: bool) -> bool:
        both = {self[:2], gpu[:2]}
        if len(both) == 1 or both == _THOR:
            return True
        if self.suffix == "a" or self[:2] > gpu[:2]:
            return False
        if as_ptx and not self.suffix:
            return True
        return self.major == gpu.major and both.isdisjoint(_TEGRA)


@dataclass(frozen=True)
class Fatbin:
    cubins: tuple[Architecture, ...]
    ptx: tuple[Architecture, ...]
    # Linking with nvcc adds a fatbin for its default architecture, with nothing in it to run.
    is_empty: bool = False

    def runs_on(self, gpu: str) -> bool:
        target = Architecture.parse(gpu)
        return any(cubin.serves(target, as_ptx=False) for cubin in self.cubins) or any(
            ptx.serves(target, as_ptx=True) for ptx in self.ptx
        )


@dataclass(frozen=True)
class DeviceCode:
    """A file's code for GPUs. It is false if there is none."""

    fatbins: tuple[Fatbin, ...] = ()
    complete: bool = True  # if not, the section is damaged or packed, and may hold more

    def __bool__(self) -> bool:
        return bool(self.units)

    @property
    def units(self) -> tuple[Fatbin, ...]:
        """The fatbins that hold something to run."""
        return tuple(fatbin for fatbin in self.fatbins if not fatbin.is_empty)

    @property
    def cubins(self) -> tuple[Architecture, ...]:
        return tuple(sorted({cubin for unit in self.units for cubin in unit.cubins}))

    @property
    def ptx(self) -> tuple[Architecture, ...]:
        return tuple(sorted({ptx for unit in self.units for ptx in unit.ptx}))

    def runs_on(self, gpu: str) -> bool:
        """Whether some unit runs on the GPU, or there is no device code at all."""
        return not self or any(unit.runs_on(gpu) for unit in self.units)


def read_device_code(header: Header, offset: int, size: int) -> DeviceCode:
    """Read the fatbins in that part of a file."""
    fatbins: list[Fatbin] = []
    try:
        with disk.opened(header.path) as file:
            for fatbin in _Walk(file, header.size).fatbins(offset, offset + size):
                fatbins.append(fatbin)
    except (DamagedError, OSError, struct.error):
        return DeviceCode(tuple(fatbins), complete=False)
    return DeviceCode(tuple(fatbins))


class _Walk:
    """One pass over the headers, which leaves the code itself unread."""

    def __init__(self, file: IO[bytes], file_size: int) -> None:
        self._file, self._file_size = file, file_size
        self._reads = 0

    def fatbins(self, position: int, end: int) -> Iterator[Fatbin]:
        while position < end:
            start = self._read(position, min(_MAX_PADDING, end - position))
            if padding := len(start) - len(start.lstrip(b"\0")):
                position += padding
                continue
            magic, header_size, size = _FATBIN.unpack_from(start)
            first, position = position + header_size, position + header_size + size
            if magic != _MAGIC or header_size < _FATBIN.size or position > end:
                raise DamagedError("a fatbin's header is damaged")
            yield self._fatbin(first, position)

    def _fatbin(self, position: int, end: int) -> Fatbin:
        found: dict[int, set[Architecture]] = {_CUBIN: set(), _PTX: set()}
        has_code = False
        while position < end:
            kind, header_size, size, number, flags, unpacked = _ENTRY.unpack(
                self._read(position, _ENTRY.size)
            )
            payload, position = position + header_size, position + header_size + size
            if header_size < _ENTRY.size or position > min(end, self._file_size):
                raise DamagedError("a fatbin's entry is damaged")
            if kind in found:
                suffix = "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
                found[kind].add(Architecture(number // 10, number % 10, suffix))
            if kind == _CUBIN and not has_code:
                has_code = self._may_hold_code(payload, size, unpacked)
        # PTX is compressed, so it is taken for code unless the cubins beside it say otherwise.
        is_empty = not has_code if found[_CUBIN] else not found[_PTX]
        return Fatbin(tuple(sorted(found[_CUBIN])), tuple(sorted(found[_PTX])), is_empty)

    def _may_hold_code(self, offset: int, size: int, unpacked: int) -> bool:
        if unpacked:
            return unpacked >= _MIN_CUBIN_WITH_CODE
        if size > _MAX_EMPTY_CUBIN:
            return True
        cubin = self._read(offset, size)
        return not cubin.startswith(_CUBIN_MAGIC) or b".text." in cubin

    def _read(self, offset: int, size: int) -> bytes:
        self._reads += 1
        if self._reads > _MAX_READS or offset + size > self._file_size:
            raise DamagedError("its device code is cut off, or has no end")
        self._file.seek(offset)
        return self._file.read(size)
