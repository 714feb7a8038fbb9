"""Whether a file was built against NumPy 1's table of functions, judged from its strings."""

from symcheck.formats.image import Image

# NumPy 1's headers import `numpy.core`; NumPy 2's try `numpy._core` first.
_MODULES = (
    rb"numpy\._?core(?:\.(?:_multiarray_umath|multiarray|umath))?(?: failed to import)?(?=\0)"
)
IMPORTERS = ("PyCapsule_GetPointer", "PyImport_ImportModule")
_NO_TABLE = "numpy.core.multiarray failed to import"
_SIZE_CHECK = rb"size changed, may indicate binary incompatibility"
_VERSION_CHECK = rb"module compiled against ABI version"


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
