"""A fix's flags, as lines for setuptools, CMake and Meson."""

import re
from collections.abc import Sequence

from symcheck.report import Fix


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
    # target_link_libraries comes after the objects, but does not quote an option for the shell.
    options = [flag for flag in linking if flag.startswith("-") and not flag.startswith("-l")]
    groups = {
        "target_compile_options": compiling,
        "target_link_options": options,
        "target_link_libraries": [flag for flag in linking if flag not in options],
    }
    quoted = {name: _quoted(flags, '"', " ", "$;") for name, flags in groups.items() if flags}
    return [f"{command}(${{TARGET}} PRIVATE {text})" for command, text in quoted.items()]


def _meson(compiling: Sequence[str], linking: Sequence[str]) -> list[str]:
    groups = {"cpp_args": compiling, "link_args": linking}
    quoted = {keyword: _quoted(flags, "'", ", ") for keyword, flags in groups.items() if flags}
    return [f"{keyword}: [{text}]," for keyword, text in quoted.items()]


def _quoted(flags: Sequence[str], quote: str, separator: str, special: str = "") -> str:
    escaped = (re.sub(rf"([\\{quote}{special}])", r"\\\1", flag) for flag in flags)
    return separator.join(f"{quote}{flag}{quote}" for flag in escaped)
