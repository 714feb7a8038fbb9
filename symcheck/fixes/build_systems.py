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
    lines: dict[str, list[str]] = {"setuptools": [], "cmake": [], "meson": []}
    for flags, keyword, command, argument in (
        (compile_flags, "extra_compile_args", "target_compile_options", "cpp_args"),
        (link_flags, "extra_link_args", "target_link_libraries", "link_args"),
    ):
        if flags:
            lines["setuptools"].append(f"{keyword}={list(flags)!r},")
            lines["cmake"].append(f"{command}(${{TARGET}} PRIVATE {' '.join(map(_cmake, flags))})")
            lines["meson"].append(f"{argument}: [{', '.join(map(_meson, flags))}],")
    return Fix(
        summary,
        tuple(compile_flags),
        tuple(link_flags),
        tuple(remove_flags),
        tuple(commands),
        {system: tuple(text) for system, text in lines.items() if text},
        tuple(alternatives),
    )


def _cmake(flag: str) -> str:
    return '"' + re.sub(r'([\\"$;])', r"\\\1", flag) + '"'


def _meson(flag: str) -> str:
    return "'" + re.sub(r"([\\'])", r"\\\1", flag) + "'"
