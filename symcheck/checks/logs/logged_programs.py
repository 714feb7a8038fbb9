"""The script or package that a log names, where that is on this machine."""

from collections.abc import Iterator

from symcheck.causes.module_not_found import CAUSE as NOT_FOUND
from symcheck.context.log_case import LogCase
from symcheck.host import disk
from symcheck.host.paths import ours
from symcheck.logs.kinds import ErrorKind
from symcheck.programs.steps import Program
from symcheck.report.types import Result

_MAX_PROGRAMS = 4
# These messages hide the loader's own, so any fault in the program may be the logged one.
_HIDING = (
    *(ErrorKind.MISSING_OPERATOR, ErrorKind.HIDDEN_LOAD_FAILURE, ErrorKind.NUMPY_ABI),
    *(ErrorKind.WINDOWS_MODULE_NOT_FOUND, ErrorKind.WINDOWS_PROCEDURE_NOT_FOUND),
    *(ErrorKind.WINDOWS_START_FAILED, ErrorKind.WINDOWS_LOAD_FAILED),
)


def scripts_in(case: LogCase) -> list[Program]:
    paths = (path for path in map(ours, case.clues.scripts) if "-packages/" not in path)
    return [Program(script=path) for path in paths if disk.isfile(path)][:_MAX_PROGRAMS]


def packages_in(case: LogCase) -> list[Program]:
    """Return imports of the packages that the log names, the outermost first."""
    names = dict.fromkeys(
        name
        for name in _logged_package_names(case)
        if name and name.replace(".", "").isidentifier()
    )
    return [Program(module=name) for name in names][:_MAX_PROGRAMS]


def _logged_package_names(case: LogCase) -> Iterator[str | None]:
    yield from case.clues.packages_imported[:2]
    if "." in (module := case.error.module or ""):
        yield module.rpartition(".")[0]
        yield module
    yield case.package
    if case.error.kind is ErrorKind.MISSING_OPERATOR:
        yield case.error.library


def shows_hidden_failure(case: LogCase, result: Result) -> bool:
    """Whether the log hides the loader's error, and the result has a fault that could be it."""
    faults = (f for f in result.findings if f.severity != "note" and not NOT_FOUND.made(f))
    return case.error.kind in _HIDING and any(faults)
