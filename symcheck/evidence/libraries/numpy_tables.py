"""Which releases of NumPy a file can run on, judged from the checks that the headers put in it."""

from symcheck.formats.image import Image

# NumPy 1's headers import `numpy.core`; NumPy 2's try `numpy._core` first.
_MODULES = (
    rb"numpy\._?core(?:\.(?:_multiarray_umath|multiarray|umath))?(?: failed to import)?(?=\0)"
)
IMPORTERS = ("PyCapsule_GetPointer", "PyImport_ImportModule")
_NO_TABLE = "numpy.core.multiarray failed to import"
_SIZE_CHECK = rb"size changed, may indicate binary incompatibility"
_GROWN = "numpy.ndarray size changed, may indicate binary incompatibility"
_VERSION_CHECK = rb"module compiled against ABI version"
_API_CHECK = rb"module (?:was )?compiled against (?:NumPy C-)?API version"
# The first release with each version of the C API, from 7 on: numpy/numpyconfig.h.
_API_SINCE = dict(
    enumerate([*((1, n) for n in (7, 8, 9, 10, 13, 14, 16, 20, 22, 23, 25)), (2, 0)], start=7)
)
# The first release with each size of an array's struct: numpy/ndarraytypes.h.
_ARRAY_SIZE_SINCE = {88: (1, 20), 96: (1, 22)}


def error_on_numpy_2(image: Image) -> str | None:
    """Return the import's error; "" if the file fails only later; None if it suits NumPy 2."""
    names = image.strings_matching(_MODULES)
    if not any(name.count(".") > 1 for name in names) or any("._core" in name for name in names):
        return None
    if image.strings_matching(_VERSION_CHECK):
        return _NO_TABLE
    # NumPy 1's .pxd file leaves that message in a Cython module, and does not compile with NumPy 2.
    if _NO_TABLE in names and image.strings_matching(_SIZE_CHECK):
        return "numpy.dtype size changed, may indicate binary incompatibility"
    # pybind11 and Rust's bindings fetch the table at first use, so the import itself succeeds.
    return "" if image.strings_matching(rb"_ARRAY_API\0") else None


def later_numpy_needed(image: Image, have: tuple[int, ...]) -> tuple[tuple[int, ...], str] | None:
    """Return the oldest release that it accepts, and the import's error, if `have` is older."""

    def needed(start: bytes, table: dict[int, tuple[int, int]]) -> list[tuple[int, int]]:
        later = [number for number, release in table.items() if release > have]
        return [table[number] for number in image.numbers_after(start, later)]

    is_cython = image.strings_matching(_SIZE_CHECK)  # which may compress the next message
    # Without that message the failure may be handled: torch only warns.
    refusals = sorted(name for name in image.strings_matching(_MODULES) if "failed" in name)
    by_table = needed(_API_CHECK, _API_SINCE) if refusals or is_cython else []
    by_size = needed(rb"ndarray\0", _ARRAY_SIZE_SINCE) if is_cython else []
    # Cython checks the size first, unless it has added the call for the table itself.
    if by_table and (not by_size or image.strings_matching(rb"to import \(auto-generated")):
        return max(by_size + by_table), next(iter(refusals), "multiarray failed to import")
    return (max(by_size + by_table), _GROWN) if by_size else None
