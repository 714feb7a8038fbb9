"""Every cause, and the order in which they are tried. A module is imported when it is needed."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from symcheck.causes.cause import Cause, Explanation
from symcheck.errors import InputError
from symcheck.wording import did_you_mean

if TYPE_CHECKING:
    from symcheck.evidence.case import Case

Detector = Callable[["Case"], Iterable[Explanation]]

# Each has a module of its name. Findings of one severity are reported in this order.
CODES = (
    "wrong-architecture",
    "libc-mismatch",
    "corrupt-file",
    "framework-version",
    "python-abi",
    "unicode-width",
    "package-conflict",
    "library-shadowed",
    "cudnn-version",
    "library-unreachable",
    "library-not-found",
    "glibc-version",
    "libstdcxx-version",
    "missing-link",
    "cxx11-abi",
    "stale-object",
    "dependency-version",
    "not-exported",
    "extern-c",
    "signature-mismatch",
    "missing-definition",
    "module-init",
    "numpy-abi",
    "static-tls",
    "executable-stack",
    "cuda-arch",
    "undeclared-dependency",
    "wheel-tag",
    "abi3-violation",
    "loose-requirement",
    "unresolved-symbol",
    "not-a-link-error",
)

# A failure goes to the first of these that explains it: exact evidence first, guesses last.
DETECTORS = (
    # Files that were refused or not found.
    "libc_mismatch.explain",
    "wrong_architecture.explain",
    "executable_stack.explain",
    "static_tls.explain",
    "corrupt_file.explain",
    "framework_version.explain_libraries",
    "python_abi.explain_library",
    "library_unreachable.explain",
    "library_unreachable.explain_path",
    "cudnn_version.explain_absence",
    "library_not_found.explain",
    # Versions and symbols.
    "glibc_version.explain",
    "libstdcxx_version.explain",
    "library_shadowed.explain_variables",
    "unicode_width.explain",
    "python_abi.explain_symbols",
    "framework_version.explain_symbols",
    "missing_link.explain_known_providers",
    "cxx11_abi.explain",
    "package_conflict.explain",
    "library_shadowed.explain_copies",
    "cudnn_version.explain_symbols",
    "stale_object.explain",
    "not_exported.explain",
    "extern_c.explain",
    "library_unreachable.explain_global_symbols",
    "missing_link.explain_other_providers",
    "cxx11_abi.explain_dropped",
    "not_exported.explain_dropped",
    "extern_c.explain_dropped",
    "stale_object.explain_archives",
    "missing_definition.explain_objects",
    "stale_object.explain_outdated",
    "dependency_version.explain_skew",
    "signature_mismatch.explain",
    "missing_definition.explain",
    "dependency_version.explain",
    "missing_link.explain_absent_providers",
    "missing_definition.explain_by_shape",
    "unresolved_symbol.explain",
)

# These look at every file, whether or not the loader objects to it.
INSPECTORS = (
    "python_abi.inspect",
    "module_init.inspect",
    "numpy_abi.inspect",
    "corrupt_file.inspect",
    "executable_stack.inspect",
    "cudnn_version.inspect",
    "opened_libraries.inspect",
    "cuda_arch.inspect",
)


def require_code(code: str) -> None:
    if code not in CODES:
        raise InputError(f"`{code}` is not a cause{did_you_mean(code, CODES)}")


def cause(code: str) -> Cause:
    require_code(code)
    found: Cause = import_module(f"symcheck.causes.{code.replace('-', '_')}").CAUSE
    return found


def functions(names: Iterable[str]) -> Iterator[Detector]:
    for name in names:
        module, _, function = name.partition(".")
        yield getattr(import_module(f"symcheck.causes.{module}"), function)
