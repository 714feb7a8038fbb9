"""A fix's flags, as lines for setuptools, CMake and Meson."""

import re
from collections.abc import Sequence

from symcheck.platforms.platform import Spelling


def build_system_lines(
    spelling: Spelling, compiling: Sequence[str], linking: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    lines = {
        "setuptools": _setuptools(compiling, linking),
        "cmake": _cmake(spelling, compiling, linking),
        "meson": _meson(compiling, linking),
    }
    return {system: tuple(text) for system, text in lines.items() if text}


def _setuptools(compiling: Sequence[str], linking: Sequence[str]) -> list[str]:
    groups = {"extra_compile_args": compiling, "extra_link_args": linking}
    return [f"{keyword}={list(flags)!r}," for keyword, flags in groups.items() if flags]


def _cmake(spelling: Spelling, compiling: Sequence[str], linking: Sequence[str]) -> list[str]:
    # Each kind has its own command: CMake mangles `$ORIGIN` in an option, and spaces in a library.
    entries = {flag: spelling.search_entry_in(flag) for flag in linking}
    paths = [entry for entry in entries.values() if entry is not None]
    rest = [flag for flag in linking if entries[flag] is None]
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
