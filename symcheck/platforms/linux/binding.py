"""Symbol look-up: which definition, if any, answers a reference."""

from collections.abc import Iterable

from symcheck.errors import LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.symbols import Image, Reference, Symbol
from symcheck.loading.objects import Loaded

_BINDINGS = (elf.STB_GLOBAL, elf.STB_WEAK, elf.STB_GNU_UNIQUE)
_MUSL_TYPES = (elf.STT_FUNC, elf.STT_OBJECT, elf.STT_NOTYPE, elf.STT_COMMON, elf.STT_TLS)
_TYPES = (*_MUSL_TYPES, elf.STT_GNU_IFUNC)
_FIRST_VERSION = 2  # indexes up to this one answer an unversioned reference

# musl 1.2.4 dropped glibc's names for these with "64" added, but its loader still binds them.
_LARGE_FILE_NAMES = """
    __fxstat __fxstatat __lxstat __xstat aio_cancel aio_error aio_fsync aio_read aio_return
    aio_suspend aio_write alphasort creat fallocate fgetpos fopen freopen fseeko fsetpos fstat
    fstatat fstatfs fstatvfs ftello ftruncate ftw getdents getrlimit glob globfree lio_listio lockf
    lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open openat posix_fadvise
    posix_fallocate pread preadv prlimit pwrite pwritev readdir scandir sendfile setrlimit stat
    statfs statvfs tmpfile truncate versionsort
"""
_MUSL_ALIASES = frozenset((*(f"{name}64" for name in _LARGE_FILE_NAMES.split()), "readdir64_r"))


def bind(
    references: Iterable[Reference], scope: Iterable[Loaded], *, musl: bool = False
) -> dict[Reference, Loaded]:
    """The first object in the scope that satisfies each reference. Unmet ones are left out."""
    pending = dict.fromkeys(references)
    bound = {}
    for candidate in scope:
        if not pending:
            break
        try:
            satisfied = satisfied_by(candidate.image, pending, musl=musl)
        except LimitError as error:
            raise error.of(candidate.path) from None
        for reference in satisfied:
            bound[reference] = candidate
            del pending[reference]
    return bound


def satisfied_by(
    image: Image, references: Iterable[Reference], *, musl: bool = False
) -> list[Reference]:
    answers = _musl_answers if musl else _glibc_answers
    found = image.symbols.lookup_all(references)
    return [reference for reference, named in found if named and answers(image, reference, named)]


def is_considered(image: Image, reference: Reference) -> bool:
    """Whether it has an entry of that name, before versions, binding and visibility are judged."""
    symbols = image.symbols.lookup(reference.name, reference.hash)
    return any(_is_usable(symbol, reference) for symbol in symbols)


def musl_alias(name: str) -> bool:
    return name in _MUSL_ALIASES


def _glibc_answers(image: Image, reference: Reference, named: Iterable[Symbol]) -> bool:
    later_defaults = []
    for symbol in named:
        _, binding, kind, visibility, section, value, index = symbol
        if value and section and not visibility and kind in _TYPES and binding in _BINDINGS:
            # Nearly all are like this, and are settled here without a call.
            wanted, offered = reference.requirement, image.versions.get(index)
            if (
                index == 1
                if wanted is None
                else offered and offered[:2] == wanted[:2] and not offered.base
            ):
                return True
        if not _is_usable(symbol, reference):
            continue
        if reference.requirement:
            if _has_version(image, symbol, reference):
                return _is_visible(symbol)
        elif symbol.version_index & elf.VERSION_INDEX <= _FIRST_VERSION:
            return _is_visible(symbol)
        elif not symbol.version_index & elf.VERSION_HIDDEN:
            later_defaults.append(symbol)
    return len(later_defaults) == 1 and _is_visible(later_defaults[0])


def _is_usable(symbol: Symbol, reference: Reference) -> bool:
    # An executable's undefined entry with a value is a function's address, but cannot be called.
    if symbol.section == elf.SHN_UNDEF and (reference.call_only or symbol.type == elf.STT_TLS):
        return False
    has_value = symbol.value or symbol.section == elf.SHN_ABS or symbol.type == elf.STT_TLS
    return bool(has_value) and symbol.type in _TYPES


def _is_visible(symbol: Symbol) -> bool:
    return symbol.binding in _BINDINGS and not symbol.is_local


def _has_version(image: Image, symbol: Symbol, reference: Reference) -> bool:
    wanted, offered = reference.requirement, image.version_of(symbol)
    if wanted is None or not image.versions:
        return True
    if offered:
        return (offered.name, offered.hash) == (wanted.name, wanted.hash)
    return not wanted.hidden and not symbol.version_index & elf.VERSION_HIDDEN


def _musl_answers(image: Image, reference: Reference, named: Iterable[Symbol]) -> bool:
    for symbol in named:
        if symbol.version_index & elf.VERSION_HIDDEN:
            continue
        has_value = symbol.value or symbol.type == elf.STT_TLS
        usable = _is_usable(symbol, reference) and symbol.type in _MUSL_TYPES
        return bool(has_value) and usable and symbol.binding in _BINDINGS
    return False
