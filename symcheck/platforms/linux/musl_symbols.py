"""How musl matches a symbol, where that differs from the GNU rules."""

from collections.abc import Iterable
from typing import cast

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.elf.matching import BINDINGS, is_usable
from symcheck.formats.elf.symbols import Reference, Symbol
from symcheck.formats.image import Image, Import

# musl 1.2.4 dropped glibc's names for these with "64" added, but its loader still binds them.
_LARGE_FILE_NAMES = """
    __fxstat __fxstatat __lxstat __xstat aio_cancel aio_error aio_fsync aio_read aio_return
    aio_suspend aio_write alphasort creat fallocate fgetpos fopen freopen fseeko fsetpos fstat
    fstatat fstatfs fstatvfs ftello ftruncate ftw getdents getrlimit glob globfree lio_listio lockf
    lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open openat posix_fadvise
    posix_fallocate pread preadv prlimit pwrite pwritev readdir scandir sendfile setrlimit stat
    statfs statvfs tmpfile truncate versionsort
"""
LARGE_FILE_ALIASES = frozenset(
    (*(f"{name}64" for name in _LARGE_FILE_NAMES.split()), "readdir64_r")
)


def satisfies(image: Image, imports: Iterable[Import]) -> list[Import]:
    found = cast(ElfImage, image).symbols.lookup_all(cast("Iterable[Reference]", imports))
    return [reference for reference, named in found if _answers(reference, named)]


def _answers(reference: Reference, named: Iterable[Symbol]) -> bool:
    """Whether a symbol answers a reference on musl, which ignores versions and visibility."""
    for symbol in named:
        if symbol.version_index & elf.VERSION_HIDDEN:
            continue
        has_value = symbol.value or symbol.type == elf.STT_TLS
        usable = is_usable(symbol, reference) and symbol.type != elf.STT_GNU_IFUNC
        return bool(has_value) and usable and symbol.binding in BINDINGS
    return False
