"""A fix's flags, as lines for setuptools, CMake and Meson."""

import re
from collections.abc import Sequence

from symcheck.report import Fix

_RPATH = "-Wl,-rpath,"


def rpath_flag(entry: str) -> str:
    """`-Wl,` splits at commas, and the rest of a folder's name would be options to the linker."""
    return f"--for-linker=-rpath={entry}" if "," in entry else _RPATH + entry


def flag_fix(
    summary: str,
    *,
    compile_flags: Sequence[str] = (),
    link_flags: Sequence[str] = (),
    remove_flags: Sequence[str] = (),
    commands: Sequence[str] = (),
    alternatives: Sequence[Fix] = (),
) -> Fix:
    lines = {
        "setuptools": _setuptools(compile_flags, link_flags),
        "cmake": _cmake(compile_flags, link_flags),
        "meson": _meson(compile_flags, link_flags),
    }
    return Fix(
        summary,
        tuple(compile_flags),
        tuple(link_flags),
        tuple(remove_flags),
        tuple(commands),
        {system: tuple(text) for system, text in lines.items() if text},
        tuple(alternatives),
    )


def _setuptools(compiling: Sequence[str], linking: Sequence[str]) -> list[str]:
    groups = {"extra_compile_args": compiling, "extra_link_args": linking}
    return [f"{keyword}={list(flags)!r}," for keyword, flags in groups.items() if flags]


def _cmake(compiling: Sequence[str], linking: Sequence[str]) -> list[str]:
    # Each kind has its own command: CMake mangles `$ORIGIN` in an option, and spaces in a library.
    paths = [flag.removeprefix(_RPATH) for flag in linking if flag.startswith(_RPATH)]
    rest = [flag for flag in linking if not flag.startswith(_RPATH)]
    options = [flag for flag in rest if flag.startswith("-") and not flag.startswith("-l")]
    groups = {
        "target_compile_options(${TARGET} PRIVATE": compiling,
        "target_link_options(${TARGET} PRIVATE": options,
        "target_link_libraries(${TARGET} PRIVATE": [flag for flag in rest if flag not in options],
        "set_property(TARGET ${TARGET} APPEND PROPERTY BUILD_RPATH": paths,
        "set_property(TARGET ${TARGET} APPEND PROPERTY INSTALL_RPATH": paths,
    }
    quoted = {start: _quoted(flags, '"', " ", "$;") for start, flags in groups.items() if flags}
    return [f"{start} {text})" for start, text in quoted.items()]


def _meson(compiling: Sequence[str], linking: Sequence[str]) -> list[str]:
    groups = {"cpp_args": compiling, "link_args": linking}
    quoted = {keyword: _quoted(flags, "'", ", ") for keyword, flags in groups.items() if flags}
    return [f"{keyword}: [{text}]," for keyword, text in quoted.items()]


def _quoted(flags: Sequence[str], quote: str, separator: str, special: str = "") -> str:
    escaped = (re.sub(rf"([\\{quote}{special}])", r"\\\1", flag) for flag in flags)
    return separator.join(f"{quote}{flag}{quote}" for flag in escaped)
