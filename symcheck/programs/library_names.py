"""The libraries that a source names: all there is to go on where a path cannot be worked out."""

import re

_OPENS = re.compile(r"\b(?:[CP]y?DLL|LoadLibrary|dlopen|load_library|load_op_library)\b")
_LIBRARY_NAME = re.compile(r"""['"/](lib[\w+-]++|[\w+-]++(?=\.so|\.dll))[\w.*{}%+-]*+['"]""")


def opens_libraries(source: str) -> bool:
    return bool(_OPENS.search(source))


def library_stems(source: str) -> list[str]:
    """The strings in it that could name a library, each up to its `.so`."""
    return _LIBRARY_NAME.findall(source)
