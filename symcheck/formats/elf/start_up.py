"""Follows the x86-64 code that a module runs as it is imported, through direct calls alone.

It starts at the constructors, the init function and, for multi-phase initialisation, the
`Py_mod_exec` slots. CPython: Include/moduleobject.h.
"""

import re
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.sections import read_sections
from symcheck.formats.elf.symbols import SymbolTable, decode

_MAX_INSTRUCTIONS, _MAX_SCANNED, _MAX_RELOCATIONS = 30_000, 16 << 20, 24 << 20
_FIRST_INSTRUCTIONS, _SAMPLES, _THROUGHOUT = 1000, 32, 0.4
_BLOCK, _PAGE, _MAX_CONSTRUCTORS, _MAX_SLOTS, _ERROR_PATH = 96, 1 << 16, 2000, 8, 30
_DT_INIT, _DT_INIT_ARRAY, _DT_INIT_ARRAYSZ = 12, 25, 27
_RELATIVE, _EXEC_SLOT, _SLOTS_AT = 8, 2, 72
_RELOCATION = struct.Struct("<QIIq")
_EVEX = 0x62  # in 64-bit code, only AVX-512 instructions start with this byte
# The commonest EVEX prefixes. Code that is compiled for AVX-512 has some of them.
_USUAL_EVEX = rb"\x62[\xd1\xd2\xe1\xe2\xf1\xf2\xf3][\x7c-\x7f\xfc-\xff][\x08\x28\x48]"
# `lea rdi` and then a call. Without optimisation, the address goes through rax.
_FIRST_ARGUMENT = (
    rb"(?s)\x48\x8d(?:\x3d|\x05(?=....\x48\x89\xc7))(....)(?=.{0,16}?(\xe8|\xff\x15)(....))"
)
_ENDS = ("ret", "jmp", "ud2", "hlt", "int3")
_NEVER_RETURN = (
    r"abort|exit|_exit|__stack_chk_fail|__assert_fail|__cxa_throw|_Unwind_Resume|.*__throw_"
)
_RECOVERS = ("PyErr_Clear", "PyErr_ExceptionMatches", "PyErr_Fetch", "PyErr_GetRaisedException")


class Instruction(NamedTuple):
    address: int
    size: int
    name: str
    operands: str

    @property
    def target(self) -> int | None:
        """The address that it jumps to, calls, or names relative to itself."""
        if relative := re.search(r"\[rip ([+-]) (\w+)\]", self.operands):
            return self.address + self.size + int(relative[1] + relative[2], 0)
        is_branch = self.name == "call" or self.name.startswith("j")
        return int(self.operands, 0) if is_branch and self.operands[:1].isdigit() else None


class StartUp:
    """The start-up code of one module. Each question first scans the bytes, which is quicker."""

    def __init__(
        self,
        header: ElfHeader,
        symbols: SymbolTable,
        tags: Mapping[int, int],
        entries: Iterable[str],
    ) -> None:
        self._header, self._symbols, self._tags, self._entries = (
            header,
            symbols,
            tags,
            list(entries),
        )
        self._sections, self._pages = read_sections(header), dict[int, bytes]()

    def uses_avx512(self) -> bool:
        """Whether it reaches an AVX-512 instruction, and never asks what the processor has."""
        # Most files that have such code keep it in a few kernels, which they choose at run time.
        if (share := self._share_with_evex()) < _THROUGHOUT and not (
            share and self._has_evex(self._walk(_FIRST_INSTRUCTIONS))
        ):
            return False
        asks = any(one.name in ("cpuid", "xgetbv") for one in self._reached.values())
        return not asks and self._has_evex(self._reached)

    def _has_evex(self, addresses: Iterable[int]) -> bool:
        return any(self._read(address, 1) == bytes([_EVEX]) for address in addresses)

    def _share_with_evex(self) -> float:
        """Return the share of the pages of `.text` that seem to have AVX-512 code.

        Of a very large one, only some pages are read, and a small share counts as none.
        """
        if (text := self._sections.get(".text")) is None:
            return 1
        starts = range(0, text.size, _PAGE if text.size <= _MAX_SCANNED else text.size // _SAMPLES)
        pages = (self._header.read(text.offset + at, min(_PAGE, text.size - at)) for at in starts)
        share = sum(bool(re.search(_USUAL_EVEX, page)) for page in pages) / (len(starts) or 1)
        return share if text.size <= _MAX_SCANNED or share >= _THROUGHOUT else 0

    def constant_imports(self) -> dict[int, str]:
        """Map each call of `PyImport_ImportModule` with a constant, anywhere, to that constant."""
        found, (base, code) = {}, self._code() or (0, b"")
        for call in re.finditer(_FIRST_ARGUMENT, code):
            name, callee = (
                base + call.end(n) + int.from_bytes(call[n], "little", signed=True) for n in (1, 3)
            )
            if self._import_at(callee) == "PyImport_ImportModule":
                found[base + call.start(2)] = decode(self._read(name, 200).partition(b"\0")[0])
        return found

    def needs_result_of(self, call: int) -> bool:
        """Whether the call is reached, and the code that handles its failure keeps the error."""
        if call not in self._reached:
            return False
        test = next((i for i in self._path(call) if i.name in ("je", "jne")), None)
        if test is None:
            return False
        failed = self._path((test.name == "je" and test.target) or test.address + test.size)
        callees = (self._import_at(one.target) for one in failed if one.name == "call")
        return not any(name in _RECOVERS for name in callees)

    def _path(self, address: int) -> list[Instruction]:
        """Return the next instructions, up to a return. Only unconditional jumps are taken."""
        path: list[Instruction] = []
        while len(path) < _ERROR_PATH and (block := list(self._block(address))):
            path += block
            if block[-1].name != "jmp" or not (address := block[-1].target or 0):
                break
        return path[:_ERROR_PATH]

    @cached_property
    def _reached(self) -> dict[int, Instruction]:
        return self._walk(_MAX_INSTRUCTIONS)

    def _walk(self, budget: int) -> dict[int, Instruction]:
        reached: dict[int, Instruction] = {}
        pending = [*self._constructors(), *self._functions()][::-1]
        for address in pending:  # it grows as we go, so that the shallowest code comes first
            for one in self._block(address) if len(reached) < budget else ():
                if one.address in reached:
                    break
                reached[one.address] = one
                if one.name == "call" or one.name.startswith("j"):
                    pending += self._destinations(one)
        return reached

    def _destinations(self, branch: Instruction) -> list[int]:
        if (target := branch.target) is None:
            return []
        if (name := self._import_at(target)) is None:
            return [] if "[" in branch.operands else [target]
        return [one.value for one in self._symbols.lookup(name) if one.is_export]

    def _block(self, address: int) -> Iterator[Instruction]:
        """Yield the instructions from an address up to one after which none can run."""
        while decoded := list(self._disassembler(self._read(address, _BLOCK), address)):
            for start, size, name, operands in decoded:
                yield (one := Instruction(start, size, name.rpartition(" ")[2], operands))
                callee = self._import_at(one.target) if one.name == "call" else None
                if one.name in _ENDS or re.match(_NEVER_RETURN, callee or "-"):
                    return
            address = start + size

    def _constructors(self) -> Iterator[int]:
        values = self._tags
        start, size = values.get(_DT_INIT_ARRAY, 0), values.get(_DT_INIT_ARRAYSZ, 0)
        slots = islice(range(start, start + size, 8), _MAX_CONSTRUCTORS)
        yield from filter(None, (values.get(_DT_INIT), *map(self._pointer, slots)))

    def _functions(self) -> Iterator[int]:
        found = (one for name in self._entries for one in self._symbols.lookup(name))
        for entry in (one.value for one in found if one.is_export):
            yield entry
            named = (one.target for one in self._path(entry) if one.name == "lea")
            for slots in filter(None, (self._pointer(at + _SLOTS_AT) for at in named if at)):
                for slot in range(slots, slots + 16 * _MAX_SLOTS, 16):
                    if not (kind := int.from_bytes(self._read(slot, 4), "little")):
                        break
                    yield from filter(None, [kind == _EXEC_SLOT and self._pointer(slot + 8)])

    def _pointer(self, address: int) -> int:
        """Return what a pointer holds once it is relocated. With RELR, that is in its own place."""
        start = self._relocations.find(struct.pack("<QQ", address % (1 << 64), _RELATIVE))
        stored = (
            self._relocations[start + 16 : start + 24] if start >= 0 else self._read(address, 8)
        )
        return int.from_bytes(stored, "little")

    def _import_at(self, address: int | None) -> str | None:
        """Return the symbol whose slot in the global offset table, or whose stub, is there."""
        return self._imports.get(address or 0)

    @cached_property
    def _imports(self) -> dict[int, str]:
        data = self._section(".rela.plt", _MAX_RELOCATIONS) + self._relocations
        rows = _RELOCATION.iter_unpack(data[: len(data) - len(data) % _RELOCATION.size])
        slots = {slot: index for slot, kind, index, _ in rows if kind in (6, 7)}  # GOT and PLT
        indexes = sorted(set(slots.values()))
        symbols = dict(zip(indexes, self._symbols.entries(indexes), strict=True))
        names = {slot: symbols[index].name for slot, index in slots.items()}
        for section, size in ((".plt", 16), (".plt.sec", 16), (".plt.got", 8)):
            base = self._sections[section].address if section in self._sections else 0
            for jump in re.finditer(rb"(?s)\xff\x25(....)", self._section(section, _MAX_SCANNED)):
                slot = base + jump.end() + int.from_bytes(jump[1], "little", signed=True)
                if slot in slots:
                    names[base + jump.start() // size * size] = names[slot]
        return names

    @cached_property
    def _relocations(self) -> bytes:
        return self._section(".rela.dyn", _MAX_RELOCATIONS)

    def _code(self) -> tuple[int, bytes] | None:
        """Return the address and bytes of `.text`, or None if that is too large to scan."""
        text = self._sections.get(".text")
        return (
            (text.address, self._section(".text", _MAX_SCANNED))
            if text and text.size <= _MAX_SCANNED
            else None
        )

    def _section(self, name: str, limit: int) -> bytes:
        section = self._sections.get(name)
        return self._header.read(section.offset, min(section.size, limit)) if section else b""

    def _read(self, address: int, size: int) -> bytes:
        for load in self._header.of_type(elf.PT_LOAD):
            if 0 <= (inside := address - load.address) < load.file_size:
                page, start = divmod(load.offset + inside, _PAGE)
                if page not in self._pages:
                    self._pages[page] = self._header.read(page * _PAGE, _PAGE + 256)
                return self._pages[page][start : start + min(size, load.file_size - inside)]
        return b""

    @cached_property
    def _disassembler(self) -> Callable[[bytes, int], Iterator[tuple[int, int, str, str]]]:
        import capstone

        return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64).disasm_lite  # type: ignore[no-any-return]
