"""Built against NumPy 1, run on NumPy 2."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.evidence.strings import imports_any, strings_matching
from symcheck.remedies.install import Installer
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "numpy-abi",
    "built against NumPy 1, run on NumPy 2",
    """\
NumPy's C API is reached through a table that a module fetches when it is imported, so the loader
sees nothing wrong. NumPy 2 changed that table, and refuses modules that were compiled against
NumPy 1. The reverse works: a module built against NumPy 2 runs on both.

Upgrade or rebuild the module (pybind11 has to be 2.12 or newer), or hold NumPy below 2.""",
)

# NumPy 1's headers import `numpy.core`; NumPy 2's try `numpy._core` first.
_MODULES = rb"numpy\._?core(?:\.(?:_multiarray_umath|multiarray|umath))?(?=\0)"
_VERSION_CHECK = rb"module compiled against ABI version"


def headline(installed: str) -> str:
    return f"built against NumPy 1, but {installed} is installed"


def ways_out(installer: Installer, rebuild: Fix) -> Fix:
    return any_of(rebuild, Fix("go back to NumPy 1", commands=(installer.install("numpy<2"),)))


def inspect(case: Case) -> Iterator[Explanation]:
    root, target = case.root, case.target
    if root is None or not case.is_readable or not imports_any(root.image, "PyCapsule_GetPointer"):
        return
    numpy = target.installed.get("numpy")
    major = numpy.version.partition(".")[0] if numpy else ""
    if numpy is None or not major.isdecimal() or int(major) < 2:
        return
    modules = strings_matching(root.image, _MODULES)
    if not any(name.count(".") > 1 for name in modules) or any(
        "._core" in name for name in modules
    ):
        return
    from symcheck.remedies.rebuilding import rebuild_fix

    # pybind11 and Rust's bindings fetch the table at first use, so the import itself succeeds.
    at_import = bool(strings_matching(root.image, _VERSION_CHECK))
    if not at_import and not strings_matching(root.image, rb"_ARRAY_API\0"):
        return
    finding = CAUSE.finding(
        headline(numpy.version),
        "likely",
        severity="error" if at_import else "warning",
        notes=["it imports, and fails when it first handles an array" * (not at_import)],
        fix=ways_out(Installer.of(target, numpy), rebuild_fix(case, root, "against NumPy 2")),
        subject=root.path,
    )
    yield Explanation(
        finding, import_error="numpy.core.multiarray failed to import" * at_import or None
    )
