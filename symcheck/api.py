"""The public functions. Each turns its arguments into `Options`, and calls one job."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from symcheck.checks.dispatch import check_packages, check_subjects
from symcheck.checks.flags import framework_flags
from symcheck.checks.options import Options, Path, imports_from, strings
from symcheck.errors import InputError
from symcheck.report import Flags, Report
from symcheck.report.publishing import published

if TYPE_CHECKING:
    import networkx


def check(
    targets: Path | Iterable[Path],
    python: Path | None = None,
    after: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    gpu: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    verify: bool = False,
    with_wheels: Path | Iterable[Path] | None = None,
    exclude: str | Iterable[str] | None = None,
    jobs: int | None = None,
) -> Report:
    """Check scripts, notebooks, shared objects, folders, wheels or packages, and run none.

    `python` is an interpreter or an environment's folder; by default, the running one. `after`
    names what is imported first: by default the file's evident framework, and `[]` for nothing.
    `with_wheels` count as installed, and `exclude` names libraries that a wheel may leave out.
    Raises InputError if a target cannot be checked.
    """
    options = Options(
        python=_optional_path(python),
        after=imports_from(after),
        sysroot=_optional_path(sysroot),
        gpus=None if gpu is None else strings(gpu),
        verify=verify,
        ignore=strings(ignore),
        wheels=strings(with_wheels),
        exclude=strings(exclude),
        jobs=jobs,
    )
    return _complete(check_subjects(strings(targets), options))


def check_environment(
    python: Path | None = None,
    packages: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    gpu: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    verify: bool = False,
    with_wheels: Path | Iterable[Path] | None = None,
    jobs: int | None = None,
) -> Report:
    """Check all that is installed for an interpreter, or only some `packages`, as `check` would."""
    options = Options(
        python=_optional_path(python),
        sysroot=_optional_path(sysroot),
        gpus=None if gpu is None else strings(gpu),
        verify=verify,
        ignore=strings(ignore),
        wheels=strings(with_wheels),
        jobs=jobs,
    )
    return _complete(check_packages(strings(packages), options))


def explain(
    text: str | bytes | BaseException, *, text_only: bool = False, python: Path | None = None
) -> Report:
    """Diagnose the load errors in a log's text, with one result for each, the root one first.

    A file that the log names is checked if it is here, for `python`: by default, the running
    interpreter. `text_only` looks at nothing but the text. Raises InputError for a binary file.
    An exception is diagnosed among the libraries that this process has loaded.
    """
    from symcheck.checks.log import explain_log

    options = Options(python=_optional_path(python))
    if isinstance(text, BaseException):
        from symcheck.checks.exception import explain_exception

        return published(explain_exception(text, options, text_only=text_only))
    if not isinstance(text, str | bytes):
        kind = type(text).__name__
        raise InputError(f"`explain` takes the text of a log or an exception, not a {kind}")
    return published(explain_log(text, options, text_only=text_only))


def flags(framework: str | None = None, python: Path | None = None) -> Flags:
    """The flags for building against the target's `tensorflow`, `torch` or `python`.

    By default, for whichever framework is installed. Nothing is imported to find them.
    """
    return framework_flags(framework, Options(python=_optional_path(python)))


def load_graph(
    target: Path, python: Path | None = None, after: str | Iterable[str] | None = None
) -> "networkx.DiGraph[str]":
    """What the file loads, and what the imports before it do. docs/graph.md lists the attributes.

    A node is a library's path, or its name if it was not found. Each edge has `how`.
    """
    from symcheck.checks.graph import graph_and_report

    options = Options(python=_optional_path(python), after=imports_from(after))
    return graph_and_report(os.fsdecode(target), options)[0]


def _complete(report: Report) -> Report:
    if report.input_errors:
        raise InputError("\n".join(report.input_errors))
    return published(report)


def _optional_path(value: Path | None) -> str | None:
    return None if value is None else os.fsdecode(value)
