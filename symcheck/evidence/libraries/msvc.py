"""Which release of the Visual C++ runtime a file needs, where its imports show it."""

from symcheck.formats.image import Image

CONSTEXPR_MUTEX, _NEW_EXCEPTIONS = (14, 40), (14, 20)
RUNTIME_FILES: dict[tuple[int, ...], str] = {
    CONSTEXPR_MUTEX: "msvcp140.dll",
    _NEW_EXCEPTIONS: "vcruntime140_1.dll",
}


def has_new_mutexes(image: Image) -> bool:
    """Whether a file uses Visual C++'s `constexpr` mutex, which needs no set-up call."""
    is_new = image.linker_version >= CONSTEXPR_MUTEX and image.imports_any("_Mtx_lock")
    return is_new and not image.imports_any("_Mtx_init_in_situ")


def runtime_needed(image: Image) -> tuple[int, ...]:
    """Return the oldest runtime that the file works with, or () if any from 2015 will do."""
    if RUNTIME_FILES[CONSTEXPR_MUTEX] in image.needed and has_new_mutexes(image):
        return CONSTEXPR_MUTEX
    return _NEW_EXCEPTIONS if RUNTIME_FILES[_NEW_EXCEPTIONS] in image.needed else ()


def older_runtime_flag(needed: tuple[int, ...]) -> str:
    """Return the compiler's option that does away with that need."""
    return "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR" if needed >= CONSTEXPR_MUTEX else "/d2FH4-"
