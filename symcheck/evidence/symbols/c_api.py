"""Which names belong to CPython's C API, and to which kind of build."""

import re

DEBUG_BUILD = "a debug build of Python"
_C_API_NAME = r"_?Py(?:_|[A-Z][A-Za-z0-9]*_|Exc_|thon)|_Py[A-Z]\w+$"
# Names that only a special build has, with what that build is called.
_SPECIAL_BUILDS = {
    r"_Py_(RefTotal|NegativeRefcount|(INC|DEC)REF_(Inc|Dec)RefTotal|AddToAllObjects)$"
    r"|_PyObject_Debug(Malloc|Free)$|\w+TraceRefs(_64)?$": DEBUG_BUILD,
    r"_Py_(MergeZeroLocalRefcount|DecRefShared\w*|ThreadId|atomic_\w+)$"
    r"|PyUnstable_Module_SetGIL$": "a free-threaded Python",
    r"PyFPE_": "a Python configured `--with-fpectl`",
    r"_?Py(String|Int|CObject|UnicodeUCS[24])_|Py_InitModule4|_Py_ZeroStruct$": "Python 2",
}
_NOT_CPYTHON = r"PyArray_|PyUFunc_|PyInit_"


def special_build(symbol: str) -> str | None:
    return next(
        (build for pattern, build in _SPECIAL_BUILDS.items() if re.match(pattern, symbol)), None
    )


def is_c_api(name: str) -> bool:
    return bool(re.match(_C_API_NAME, name)) and not re.match(_NOT_CPYTHON, name)


def unicode_width_in(name: str) -> int | None:
    """Return the 2 or 4 in a name such as PyUnicodeUCS2_Compare."""
    found = re.match(r"_?PyUnicodeUCS([24])_", name)
    return int(found[1]) if found else None
