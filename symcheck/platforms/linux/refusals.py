"""Whether the loader takes a file, passes over it, or gives up because of it.

glibc: elf/dl-load.c, open_verify and _dl_map_object_from_fd. musl: ldso/dynlink.c, map_library.
"""

from typing import NamedTuple

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.notes import kernel_needed
from symcheck.formats.header import Header
from symcheck.formats.kinds import Format
from symcheck.loading.failures import Refusal
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.system import LinuxSystem
from symcheck.report.types import Verdict

_OSABI_GNU, _NEWEST_GNU_ABI = 3, 3
_ADDRESS_SPACE = 1 << 47


class Objection(NamedTuple):
    reason: Refusal
    text: str | None  # what follows the file's name in the loader's message
    names_path: bool = True  # the message starts with the path, not the name that was asked for
    verdict: Verdict = "fails"


def reason_to_skip(header: Header, system: LinuxSystem) -> str:
    """Return why the search passes over a file, or "" if the search ends at it."""
    ours = system.executable
    if system.is_musl or not isinstance(header, ElfHeader) or header.size < _header_size(system):
        return ""
    if header.bits != ours.bits:
        return f"skipped, {header.bits}-bit" if header.bits else "skipped, unknown ELF class"
    if header.start[18:20] != ours.start[18:20]:
        bad_identity = _identity_fault(header, system)
        skips = system.checks_machine_first if bad_identity else header.version == 1
        return f"skipped, built for {header.processor.architecture}" if skips else ""
    if system.version < (2, 36) and kernel_needed(header) > system.machine.kernel:
        return "skipped, it asks for a newer kernel"
    return ""


def judge_header(header: Header, system: LinuxSystem) -> Objection | None:
    if not isinstance(header, ElfHeader):
        return Objection(Refusal.OTHER_FORMAT, _words_for_other_format(header, system))
    if system.is_musl:
        return _musl_fault(header, system) or _truncation(header, system)
    if header.size < _header_size(system):
        return Objection(Refusal.TRUNCATED, "file too short")
    checks = (_identity_fault, _header_fault, _layout_fault, _truncation)
    return next(filter(None, (check(header, system) for check in checks)), None)


def judge_mount(header: Header, system: LinuxSystem) -> Objection | None:
    """Return the refusal of a file on a `noexec` mount, where mmap fails with EPERM."""
    loads = header.of_type(elf.PT_LOAD) if isinstance(header, ElfHeader) else ()
    if not any(load.flags & elf.PF_X for load in loads):
        return None
    reason, text = "Operation not permitted", "failed to map segment from shared object"
    if system.is_musl:
        text = reason
    elif system.version < (2, 20):  # elf/dl-map-segments.h, which came then, drops errno
        text = f"{text}: {reason}"
    return Objection(Refusal.NO_EXECUTION, text, False)


def judge_flags(
    image: ElfImage, system: LinuxSystem, *, executable_stack: bool, at_startup: bool
) -> Objection | None:
    """Return the loader's objection, if any, to the flags in a file's dynamic section."""
    if system.is_musl:
        hashed = elf.DT_HASH in image.values or elf.DT_GNU_HASH in image.values
        return None if hashed else Objection(Refusal.DAMAGED, None, verdict="crashes")
    if image.has_flag(elf.DF_1_PIE) and system.has(Feature.REFUSES_PIE):
        text = "cannot dynamically load position-independent executable"
        return Objection(Refusal.NOT_A_LIBRARY, text, False)
    if at_startup:
        return None
    if image.has_flag(elf.DF_1_NOOPEN):
        return Objection(Refusal.NO_DLOPEN, "shared object cannot be dlopen()ed", False)
    if image.wants_executable_stack and system.is_glibc_from(2, 41) and not executable_stack:
        text = "cannot enable executable stack as shared object requires: Invalid argument"
        return Objection(Refusal.EXECUTABLE_STACK, text, False)
    return None


def _header_size(system: LinuxSystem) -> int:
    return 64 if system.executable.bits == 64 else 52


def _words_for_other_format(header: Header, system: LinuxSystem) -> str | None:
    if header.format is Format.DIRECTORY:
        return "Is a directory" if system.is_musl else "cannot read file data: Is a directory"
    if system.is_musl:
        return "Exec format error"
    if header.format is Format.SPECIAL:  # the loader would wait on a pipe for ever
        return None
    return "file too short" if header.size < _header_size(system) else "invalid ELF header"


def _identity_fault(header: ElfHeader, system: LinuxSystem) -> Objection | None:
    encoding, version, os_abi, abi_version = header.start[5:9]
    if encoding != system.executable.start[5]:
        order = "little" if system.executable.little_endian else "big"
        return Objection(Refusal.OTHER_PLATFORM, f"ELF file data encoding not {order}-endian")
    if version != 1:
        return Objection(Refusal.BAD_HEADER, "ELF file version ident does not match current one")
    if os_abi not in (0, _OSABI_GNU):
        return Objection(Refusal.OTHER_PLATFORM, "ELF file OS ABI invalid")
    if abi_version > (_NEWEST_GNU_ABI if os_abi == _OSABI_GNU else 0):
        return Objection(Refusal.BAD_HEADER, "ELF file ABI version invalid")
    if any(header.start[9:16]):
        return Objection(Refusal.BAD_HEADER, "nonzero padding in e_ident")
    return None


def _header_fault(header: ElfHeader, system: LinuxSystem) -> Objection | None:
    if header.version != 1:
        return Objection(Refusal.BAD_HEADER, "ELF file version does not match current one")
    if header.type not in (elf.ET_DYN, elf.ET_EXEC):
        return Objection(Refusal.NOT_A_LIBRARY, "only ET_DYN and ET_EXEC can be loaded")
    if header.entry_size != system.executable.entry_size:
        return Objection(Refusal.BAD_HEADER, "ELF file's phentsize not the expected size")
    if header.segments is None:
        return Objection(Refusal.TRUNCATED, "cannot read file data")
    return None


def _layout_fault(header: ElfHeader, system: LinuxSystem) -> Objection | None:
    loads, page = header.of_type(elf.PT_LOAD), system.page_size
    for load in loads:
        if text := _misalignment(load.address - load.offset, load.alignment, page, system):
            return Objection(Refusal.MISALIGNED, f"ELF load command {text}", False)
    if not loads:
        return Objection(Refusal.NOT_A_LIBRARY, "object file has no loadable segments", False)
    if header.type == elf.ET_EXEC:
        return Objection(Refusal.NOT_A_LIBRARY, "cannot dynamically load executable", False)
    dynamic = header.of_type(elf.PT_DYNAMIC)
    if not dynamic or not all(segment.file_size for segment in dynamic):
        return Objection(Refusal.NOT_A_LIBRARY, "object file has no dynamic section", False)
    return _mapping_fault(header, system)


def _mapping_fault(header: ElfHeader, system: LinuxSystem) -> Objection | None:
    """Return the objection, if any, to segments whose span cannot be reserved."""
    loads, page = header.of_type(elf.PT_LOAD), system.page_size
    starts = [load.address - load.address % page for load in loads]
    ends = [(end := load.address + load.file_size) + -end % page for load in loads]
    if not 0 < loads[-1].address + loads[-1].memory_size - starts[0] < _ADDRESS_SPACE:
        return Objection(Refusal.DAMAGED, "failed to map segment from shared object", False)
    if starts[-1] < ends[0] and starts[1:] != ends[:-1]:
        text = "ELF load command address/offset not page-aligned"
        if not system.has(Feature.CHECKS_PAGE_OFFSET):
            text = "cannot change memory protections"
        return Objection(Refusal.MISALIGNED, text, False)
    return None


def _misalignment(shift: int, alignment: int, page: int, system: LinuxSystem) -> str:
    if system.has(Feature.CHECKS_ALIGNMENT_FIELD) and alignment % page:
        return "alignment not page-aligned"
    if not system.has(Feature.ALIGNS_BY_FIELD):
        return "address/offset not page-aligned" if shift % page else ""
    return "address/offset not properly aligned" if shift & (alignment - 1) else ""


def _truncation(header: ElfHeader, system: LinuxSystem) -> Objection | None:
    """Return a crash for a file that is cut off before its last page, which is a SIGBUS."""
    if header.missing_bytes > -header.size % system.page_size:
        return Objection(Refusal.TRUNCATED, None, verdict="crashes")
    return None


def _musl_fault(header: ElfHeader, system: LinuxSystem) -> Objection | None:
    ours = system.executable
    if (header.bits, header.little_endian) != (ours.bits, ours.little_endian):
        reason = Refusal.OTHER_PLATFORM
    elif header.segments is None or header.size < _header_size(system):
        reason = Refusal.TRUNCATED
    elif header.type not in (elf.ET_DYN, elf.ET_EXEC) or not header.of_type(elf.PT_DYNAMIC):
        reason = Refusal.NOT_A_LIBRARY
    elif header.machine != ours.machine:  # musl never looks, but the code cannot run
        return Objection(Refusal.OTHER_PLATFORM, None)
    else:
        return None
    return Objection(reason, "Exec format error")
