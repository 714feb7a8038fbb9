"""What no analysis of the files can see, about particular packages. Frameworks have their own."""

from typing import NamedTuple


class CompiledImport(NamedTuple):
    """A compiled module that holds the `mark` among its strings imports `module` as it starts."""

    mark: bytes
    module: str  # if empty, the string itself
    requirement: str = ""  # if any, it holds only where the distribution requires this one
    largest: int = 1 << 25  # the size of file up to which the mark is looked for


COMPILED_IMPORTS = (
    # cffi/_cffi_include.h, _cffi_init. A package may bring a copy of its own.
    CompiledImport(rb"_cffi_backend\0(?<!\._cffi_backend\0)", "_cffi_backend"),
    # sipbuild/generator/outputs/code: the init function imports the sip module.
    CompiledImport(rb"PyQt\d\.sip(?=\0)", ""),
    # mypyc/lib-rt/module_shim.tmpl: a small file for each module, with the code in a shared one.
    CompiledImport(rb"[\w.]+__mypyc(?=\0)", "", largest=1 << 16),
    # numpy/__multiarray_api.h, _import_array. Where NumPy is optional, that is called late.
    CompiledImport(rb"module compiled against ABI version", "numpy", "numpy"),
)
# The refusals that are no ImportError, by a part of their text. Cython: Utility/ImportExport.c.
RAISED_AS = {"size changed, may indicate": "ValueError", "libxml2 library version": "InternalError"}
CYTHON = rb"cython_runtime"  # a string in every module that Cython makes
# A compiled module with one of these strings has names that it does not spell out: Cython may
# compress them, cffi's backend adds them, and mypyc keeps them in a second file.
HIDES_NAMES = (CYTHON, rb"_cffi_backend", rb"__mypyc")
# These are treated as the standard library is: their functions have models, by name.
# cffi/api.py, FFI.dlopen; pkg_resources/__init__.py, resource_filename.
MODELLED_PACKAGES = ("cffi", "pkg_resources", "importlib_resources", "importlib_metadata")
# The modules that `cffi.FFI()` imports: cffi/api.py, FFI.__init__.
OF_CFFI = ("_cffi_backend", "cffi.cparser")
# A function whose dotted name ends so wraps the standard one.
# tensorflow/python/util/tf_inspect.py.
WRAPPED = ("inspect.getfile",)
# These context managers swallow the exception that they are given: pytest's, and unittest's.
EXPECTING_ERRORS = ("raises", "assertRaises", "assertRaisesRegex")
# A package with a `__getattr__` may supply any name, but for these, from that release on.
# numpy/__init__.py, `__former_attrs__`; numpy/_expired_attrs_2_0.py; NumPy's release notes.
_GONE_IN_NUMPY_2 = """
    DataSource Inf Infinity NINF NZERO NaN PINF PZERO alltrue asfarray bool8 byte_bounds bytes0 cast
    cfloat clongfloat complex_ cumproduct deprecate find_common_type float_ infty int0 issctype
    issubsctype longcomplex longfloat mat math maximum_sctype msort obj2sctype object0 product
    round_ safe_eval sctype2char sctypes singlecomplex sometrue str0 string_ uint0 unicode_ void0
"""
REMOVED_NAMES = {
    "numpy": {
        (1, 24): "complex float int object str typeDict unicode",
        (2, 0): _GONE_IN_NUMPY_2,
        (2, 4): "in1d trapz",
    }
}
# NumPy computes its names, so its source does not show that these are yet to come.
ADDED_NAMES = {
    "numpy": {
        (1, 25): "dtypes exceptions",
        (2, 0): """acos astype bitwise_count concat isdtype matrix_transpose permute_dims pow
            strings trapezoid unique_values vecdot""",
    }
}
