"""Causes that lie in how the file was built, each in its own module's words."""

from dataclasses import replace

from symcheck.causes import (
    cxx11_abi,
    extern_c,
    framework_version,
    missing_definition,
    missing_link,
    not_exported,
    python_abi,
    signature_mismatch,
    stale_object,
    unicode_width,
)
from symcheck.causes.from_text import settling
from symcheck.causes.from_text.account import LogCase
from symcheck.evidence import history
from symcheck.frameworks import Framework
from symcheck.frameworks.base import abi_flag
from symcheck.logs import Layout
from symcheck.remedies.fitting_release import release_fix
from symcheck.report import Finding, Fix
from symcheck.report.types import any_of
from symcheck.symbols import parse_name

Kind = type[Framework]

_PRINT_ABI = {
    "torch": "import torch; print(int(torch.compiled_with_cxx11_abi()))",
    "tensorflow": "import tensorflow as tf; print(tf.sysconfig.CXX11_ABI_FLAG)",
}


def likely(finding: Finding) -> Finding:
    return replace(finding, confidence="likely")


def unlinked(case: LogCase, library: str = "", *flags: str, note: str | None = None) -> Finding:
    fix = missing_link.link_fix(flags)
    if not flags:
        fix = Fix("add the `-l` of the library that defines it, after the object files")
    if case.is_at_link_time or not library:
        settle = settling.by_definers(case, "names a library that is not linked")
    else:
        settle = settling.by_libraries(case, f"does not list `{library}`")
    title = f"`{library}`" if library else "the library that has the symbol"
    message = missing_link.headline(title)
    return missing_link.CAUSE.finding(message, "possible", notes=[note, settle], fix=fix)


def undefined(case: LogCase, note: str | None = None, fix: Fix | None = None) -> Finding:
    name = parse_name(case.symbol)
    advice = missing_definition.advice(case.symbol)
    if name.kind == "c" and not case.is_at_link_time:
        advice += "; if it is a C `inline` function, make it `static inline`"
    settle = settling.by_objects(case, name.base, "shows it only as `U`, in the build's folder")
    return missing_definition.CAUSE.finding(
        missing_definition.HEADLINE, "possible", notes=[note, settle], fix=fix or Fix(advice)
    )


def other_linkage(case: LogCase) -> Finding:
    name = parse_name(case.symbol)
    message, fix = extern_c.linkage_wording(needs_cxx=name.kind != "c")
    sign = f"shows a definition {'with' if name.kind == 'c' else 'without'} parameters"
    settle = settling.by_objects(case, name.base, sign)
    return extern_c.CAUSE.finding(message.format("its source"), "possible", notes=[settle], fix=fix)


def hidden(case: LogCase) -> Finding:
    message, fix = not_exported.wording("its library")
    name = case.word(case.symbol, "SYMBOL")
    settle = settling.settle(f"nm LIBRARY | grep -F -e {name}", "shows a lower-case type, as `t`")
    return not_exported.CAUSE.finding(message, "possible", notes=[settle], fix=fix)


def other_string_abi(
    case: LogCase, built: int, kind: Kind | None = None, note: str | None = None
) -> Finding:
    wanted = 1 - built
    provider = f"{kind.title} {case.version_of(kind) or ''}".strip() if kind else "its library"
    fix = stale_object.recompile_fix(wanted)
    if case.package:
        fix = any_of(fix, Fix("install a build of it that was made for the other ABI"))
    notes = [
        note,
        "the new ABI needs g++ 5 or newer, and an older one ignores the flag" * wanted,
        settling.by_python(_PRINT_ABI[kind.module], f"prints {wanted}")
        if kind
        else settling.by_check(case),
    ]
    message = cxx11_abi.headline(wanted, provider)
    return cxx11_abi.CAUSE.finding(message, "possible", notes=notes, fix=fix)


def stale(case: LogCase, wanted: int) -> Finding:
    sign = f"lists {'no' if wanted else 'some'} `cxx11` names for an object that uses strings"
    return stale_object.CAUSE.finding(
        stale_object.HEADLINE,
        "possible",
        notes=[settling.by_objects(case, "cxx11", sign)],
        fix=stale_object.recompile_fix(wanted),
    )


def other_standard(case: LogCase, kind: Kind, standard: str) -> Finding:
    sign = f"gives `{standard}`, or any standard but that of the build"
    return signature_mismatch.CAUSE.finding(
        signature_mismatch.headline("cxx-standard", kind.title),
        "possible",
        notes=[
            "abseil's `string_view` and `optional` are the standard types only from C++17 on",
            settling.settle(f"symcheck flags {kind.module} --cflags", sign),
        ],
        fix=signature_mismatch.standard_fix(standard),
    )


def other_signature(case: LogCase, difference: str = "parameters") -> Finding:
    return signature_mismatch.CAUSE.finding(
        signature_mismatch.headline(difference, "its library"),
        "possible",
        notes=[settling.by_check(case)],
        fix=case.rebuild_fix("with the headers and flags that the library was built with"),
    )


def other_release(
    case: LogCase, kind: Kind, fitting: tuple[str, ...] = (), note: str | None = None
) -> Finding:
    version = case.version_of(kind)
    if version and history.series(version) in map(history.series, fitting):
        fitting = ()  # what tells the two builds apart is not the release
    fixes = [case.rebuild_fix(f"against the installed {kind.title}")]
    if fitting:
        fixes.insert(int(not case.package), _release_fix(case, kind, fitting))
    else:
        fixes.insert(
            int(bool(case.path) and not case.package),
            Fix(f"install the release of it that was made for your {kind.title} and CUDA"),
        )
    sign = (
        f"prints none of {history.span(fitting)}"
        if fitting
        else "prints another release or build than the file was made for"
    )
    settle = settling.by_python(f"import {kind.module}; print({kind.module}.__version__)", sign)
    message = framework_version.headline(kind.title, fitting, version or "another")
    if not (fitting or version):
        message = f"was built for another release or build of {kind.title} than the installed one"
    return framework_version.CAUSE.finding(
        message, "possible", notes=[note, settle], fix=any_of(*fixes)
    )


def _release_fix(case: LogCase, kind: Kind, fitting: tuple[str, ...]) -> Fix:
    """One symbol gives only a range, and a pin to a single release of it would be a guess."""
    if len(set(map(history.series, fitting))) > 2:
        span = f"{kind.title} {history.span(fitting)}"
        return Fix(f"install the one release, within {span}, that its package was made for")
    variant = (case.version_of(kind) or "").partition("+")[2]
    return release_fix(case.installer, kind.module, f"=={fitting[-1]}", variant)


def other_python(case: LogCase, built: str | None = None, note: str | None = None) -> Finding:
    fix = case.rebuild_fix("with the Python that imports it")
    if running := case.error.found or case.python:
        message = python_abi.headline(built, running)
    else:
        message = f"was built for {built or 'one Python'}, and is imported by another"
    sign = f"shows anything but {built}" if built else "shows another Python than built the file"
    return python_abi.CAUSE.finding(
        message,
        "possible",
        notes=[note, settling.by_python("import sys; print(sys.executable, sys.version)", sign)],
        fix=any_of(fix, Fix(f"run it with {built}")) if built else fix,
    )


def other_width(case: LogCase, built: int) -> Finding:
    release = case.python if (case.python or "").count(".") == 2 else None
    sign = f"prints {65535 if built == 4 else 1114111}"
    from_pyenv = built == 4 and Layout.PYENV in case.clues.layouts
    return unicode_width.CAUSE.finding(
        unicode_width.headline(built),
        "likely",
        notes=[
            "a Python from pyenv may be a UCS2 build, as from a plain `./configure`" * from_pyenv,
            settling.by_python("import sys; print(sys.maxunicode)", sign),
        ],
        fix=unicode_width.width_fix(
            built, release or "2.7.18", case.rebuild_fix("with this Python")
        ),
    )


def has_abi_flag(case: LogCase, value: int) -> bool:
    return any(abi_flag(value)[2:] in command for command in case.clues.compiler_commands)
