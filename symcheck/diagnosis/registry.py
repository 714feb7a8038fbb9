"""Every cause. A new one is a file of its own, and a line here."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from symcheck.causes.cause import WHEEL_STAGES, Cause, Stage, Topic
from symcheck.errors import InputError
from symcheck.wording import did_you_mean


class Entry(NamedTuple):
    """Importing every cause would slow a check that finds nothing, so each says when it is due."""

    module: str
    sees_every_file: bool = False  # it has a rule for `Stage.FILE`
    sees_every_wheel: bool = False  # it has one for a wheel or its members
    sees_failures: bool = True  # it has any other
    system: str = ""  # the only one on which its rule for `Stage.FILE` has anything to say


# Findings of one severity are reported in this order.
CAUSES = {
    "compile-flags": Entry("symcheck.causes.compile_flags"),
    "module-not-found": Entry("symcheck.causes.module_not_found", sees_every_wheel=True),
    "module-shadowed": Entry("symcheck.causes.module_shadowed"),
    "wrong-architecture": Entry("symcheck.causes.wrong_architecture"),
    "libc-mismatch": Entry("symcheck.causes.libc_mismatch"),
    "corrupt-file": Entry("symcheck.causes.corrupt_file", sees_every_file=True),
    "os-version": Entry("symcheck.causes.os_version", sees_every_wheel=True),
    "code-signature": Entry("symcheck.causes.code_signature"),
    "msvc-runtime": Entry("symcheck.causes.msvc_runtime", sees_every_file=True, system="Windows"),
    "page-size": Entry("symcheck.causes.page_size", sees_every_wheel=True),
    "load-forbidden": Entry("symcheck.causes.load_forbidden"),
    "cpu-level": Entry("symcheck.causes.cpu_level", sees_every_file=True, sees_every_wheel=True),
    "framework-version": Entry("symcheck.causes.framework_version"),
    "python-abi": Entry("symcheck.causes.python_abi", sees_every_file=True),
    "unicode-width": Entry("symcheck.causes.unicode_width"),
    "package-conflict": Entry("symcheck.causes.package_conflict"),
    "library-shadowed": Entry("symcheck.causes.library_shadowed"),
    "cudnn-version": Entry("symcheck.causes.cudnn_version", sees_every_file=True),
    "library-unreachable": Entry("symcheck.causes.library_unreachable"),
    "library-not-found": Entry("symcheck.causes.library_not_found"),
    "glibc-version": Entry("symcheck.causes.glibc_version"),
    "libstdcxx-version": Entry("symcheck.causes.libstdcxx_version"),
    "missing-link": Entry("symcheck.causes.missing_link"),
    "cxx11-abi": Entry("symcheck.causes.cxx11_abi"),
    "stale-object": Entry("symcheck.causes.stale_object"),
    "dependency-version": Entry("symcheck.causes.dependency_version"),
    "not-exported": Entry("symcheck.causes.not_exported"),
    "extern-c": Entry("symcheck.causes.extern_c"),
    "signature-mismatch": Entry("symcheck.causes.signature_mismatch"),
    "missing-definition": Entry("symcheck.causes.missing_definition"),
    "module-init": Entry("symcheck.causes.module_init", sees_every_file=True),
    "numpy-abi": Entry("symcheck.causes.numpy_abi", sees_every_file=True),
    "duplicate-runtime": Entry("symcheck.causes.duplicate_runtime", sees_every_file=True),
    "symbol-clash": Entry("symcheck.causes.symbol_clash", sees_every_file=True),
    "static-tls": Entry("symcheck.causes.static_tls"),
    "executable-stack": Entry("symcheck.causes.executable_stack", sees_every_file=True),
    "cuda-arch": Entry("symcheck.causes.cuda_arch", sees_every_file=True),
    "undeclared-dependency": Entry(
        "symcheck.causes.undeclared_dependency", sees_every_wheel=True, sees_failures=False
    ),
    "wheel-tag": Entry("symcheck.causes.wheel_tag", sees_every_wheel=True, sees_failures=False),
    "abi3-violation": Entry(
        "symcheck.causes.abi3_violation", sees_every_wheel=True, sees_failures=False
    ),
    "loose-requirement": Entry(
        "symcheck.causes.loose_requirement", sees_every_wheel=True, sees_failures=False
    ),
    "regression": Entry("symcheck.causes.regression"),
    "unresolved-symbol": Entry("symcheck.causes.unresolved_symbol"),
    "not-a-link-error": Entry("symcheck.causes.not_a_link_error"),
}


def require_code(code: str) -> None:
    if code not in CAUSES:
        raise InputError(f"`{code}` is not a cause{did_you_mean(code, CAUSES)}")


def cause(code: str) -> Cause:
    require_code(code)
    return _imported(CAUSES[code].module)


def causes_for(topic: Topic, system: str = "") -> Iterator[Cause]:
    """At least those that have a rule for the topic."""
    for entry in CAUSES.values():
        if topic in (Stage.FILE, Stage.ENVIRONMENT):
            is_due = entry.sees_every_file and entry.system in ("", system)
        elif topic in WHEEL_STAGES:
            is_due = entry.sees_every_wheel
        else:
            is_due = entry.sees_failures
        if is_due:
            yield _imported(entry.module)


@cache
def _imported(module: str) -> Cause:
    found: Cause = import_module(module).CAUSE
    return found
