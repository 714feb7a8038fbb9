"""The names that Visual C++ mangles, written as those of other compilers are."""

import re

from symcheck.host.own_libraries import llvm_demangler

_MAX_NAME, _MAX_GROWTH = 4096, 1 << 24  # the compiler hashes any name that is longer
_NOISE = re.compile(
    r"^(?:\[thunk\]: ?)?(?:public|protected|private): "
    r"|\b(?:class|struct|union|enum|static|virtual) "
    r"|\b__(?:cdecl|stdcall|thiscall|fastcall|vectorcall) ?| __ptr64"
)
_RETURN_TYPE = re.compile(r"^(?!const )(?:[^ (<]+ )+[*&]*(?=[\w:~]+\()")


def demangle_visual(name: str) -> str:
    """Return the name as C++ text, or unchanged if it is invalid or could be huge."""
    llvm = llvm_demangler()
    try:
        text: str | None = llvm.msvc_demangle(name) if llvm and _is_safe(name) else None
    except ValueError:
        return name
    if not text:
        return name
    text = _NOISE.sub("", text).replace("(void)", "()").replace(" &", "&").replace(" *", "* ")
    return _RETURN_TYPE.sub("", text.replace("* ,", "*,").replace("* )", "*)"))


def _is_safe(name: str) -> bool:
    """Whether a name's text stays small. Each digit may repeat an earlier part."""
    if len(name) > _MAX_NAME or not (name.isascii() and name.isprintable()):
        return False
    repeats = len(re.findall(r"\d", name))
    levels = max(1, min(repeats, name.count("?$") + name.count("6")))
    return levels < 100 and len(name) * (1 + repeats / levels) ** levels < _MAX_GROWTH
