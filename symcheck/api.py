"""The public functions. Each turns its arguments into `Options`, and calls one job."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from symcheck.checks.compiling.flags import framework_flags
from symcheck.checks.dispatch import check_gpus, check_packages, check_subjects
from symcheck.checks.options import FETCH_LIMIT, Fetch, Options, Path, imports_from, strings
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.output.native_paths import for_this_machine
from symcheck.report.report import Report
from symcheck.report.types import Flags
from symcheck.settings import Settings, ignore_rule

if TYPE_CHECKING:
    import networkx

    from symcheck.report.inventory import Inventory

Ignored = str | Mapping[str, str]  # a cause, or a table as in the settings


def check(
    targets: Path | Iterable[Path],
    python: Path | None = None,
    after: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    env: Mapping[str, str] | None = None,
    gpu: str | Iterable[str] | None = None,
    driver: str | None = None,
    ignore: Ignored | Iterable[Ignored] | None = None,
    verify: bool = False,
    with_wheels: Path | Iterable[Path] | None = None,
    exclude: str | Iterable[str] | None = None,
    jobs: int | None = None,
    strict: bool = False,
    since: Path | None = None,
    platform: str | None = None,
    python_version: str | None = None,
    fetch: bool = False,
    fetch_limit: int = FETCH_LIMIT,
) -> Report:
    """Check scripts, notebooks, shared objects, folders, wheels or packages, and run none.

    `python` is an interpreter or an environment's folder; by default, the running one. `after`
    names what is imported first: by default the file's evident framework, and `[]` for nothing.
    `with_wheels` count as installed, and `exclude` names libraries that a wheel may leave out.
    `since` is the last release, and `strict` makes a report with a warning not `ok`.
    `platform`, a wheel's tag, and `python_version` check for a stand-in, as in pip.
    `fetch` downloads wheels, up to `fetch_limit` megabytes, to find an install that works, or to
    check `NAME==VERSION`, a requirements file or a lock file. `sysroot` is another machine's file
    tree or a saved image, and `env` sets variables of the target.
    Raises InputError if a target cannot be checked.
    """
    settings = _settings(ignore, strict)
    options = Options(
        python=_optional_path(python),
        after=imports_from(after),
        sysroot=_optional_path(sysroot),
        env=_assignments(env),
        gpus=None if gpu is None else strings(gpu),
        driver=driver,
        verify=verify,
        ignore=tuple(settings.ignored_causes),
        wheels=strings(with_wheels),
        exclude=strings(exclude),
        since=_optional_path(since),
        platform=platform,
        python_version=python_version,
        jobs=jobs,
        fetch=Fetch(fetch_limit) if fetch else None,
    ).with_our_paths()
    return _apply_settings(check_subjects(strings(targets), options), settings)


def check_environment(
    python: Path | None = None,
    packages: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    env: Mapping[str, str] | None = None,
    gpu: str | Iterable[str] | None = None,
    driver: str | None = None,
    ignore: Ignored | Iterable[Ignored] | None = None,
    verify: bool = False,
    with_wheels: Path | Iterable[Path] | None = None,
    jobs: int | None = None,
    strict: bool = False,
    fetch: bool = False,
    fetch_limit: int = FETCH_LIMIT,
) -> Report:
    """Check all that is installed for an interpreter, or only some `packages`, as `check` would."""
    settings = _settings(ignore, strict)
    options = Options(
        python=_optional_path(python),
        sysroot=_optional_path(sysroot),
        env=_assignments(env),
        gpus=None if gpu is None else strings(gpu),
        driver=driver,
        verify=verify,
        ignore=tuple(settings.ignored_causes),
        wheels=strings(with_wheels),
        jobs=jobs,
        fetch=Fetch(fetch_limit) if fetch else None,
    ).with_our_paths()
    return _apply_settings(check_packages(strings(packages), options), settings)


def check_gpu(
    frameworks: str | Iterable[str] | None = None,
    python: Path | None = None,
    after: str | Iterable[str] | None = None,
    *,
    gpu: str | Iterable[str] | None = None,
    driver: str | None = None,
    sysroot: Path | None = None,
    env: Mapping[str, str] | None = None,
    ignore: Ignored | Iterable[Ignored] | None = None,
    strict: bool = False,
) -> Report:
    """Check whether each installed framework, or each of `frameworks`, will use an NVIDIA GPU.

    `gpu`, such as "sm_90", and `driver`, as nvidia-smi prints it, describe another machine.
    Nothing is imported. Raises InputError if there is no such framework.
    """
    settings = _settings(ignore, strict)
    options = Options(
        python=_optional_path(python),
        after=imports_from(after),
        sysroot=_optional_path(sysroot),
        env=_assignments(env),
        gpus=None if gpu is None else strings(gpu),
        driver=driver,
        ignore=tuple(settings.ignored_causes),
    ).with_our_paths()
    return _apply_settings(check_gpus(strings(frameworks), options), settings)


def explain(
    text: str | bytes | BaseException, *, text_only: bool = False, python: Path | None = None
) -> Report:
    """Diagnose the load errors in a log's text, with one result for each, the root one first.

    A file that the log names is checked if it is here, for `python`: by default, the running
    interpreter. `text_only` looks at nothing but the text. Raises InputError for a binary file.
    An exception is diagnosed among the libraries that this process has loaded.
    """
    from symcheck.checks.logs.explain import explain_log

    options = Options(python=_optional_path(python))
    if isinstance(text, BaseException):
        from symcheck.checks.logs.exception import explain_exception

        return for_this_machine(explain_exception(text, options, text_only=text_only))
    if not isinstance(text, str | bytes):
        kind = type(text).__name__
        raise InputError(f"`explain` takes the text of a log or an exception, not a {kind}")
    return for_this_machine(explain_log(text, options, text_only=text_only))


def flags(framework: str | None = None, python: Path | None = None) -> Flags:
    """The flags for building against the target's `tensorflow`, `torch`, `jax` and so on.

    By default, for whichever framework is installed. Nothing is imported to find them.
    """
    return framework_flags(framework, Options(python=_optional_path(python)))


def inventory(targets: Path | Iterable[Path]) -> "list[Inventory]":
    """List what each wheel or shared object holds and needs. Folders are searched.

    Raises InputError if one cannot be read.
    """
    from symcheck.checks.wheels.inventory import inventories_of

    return list(map(for_this_machine, inventories_of(strings(targets), Options())))


def load_graph(
    target: Path, python: Path | None = None, after: str | Iterable[str] | None = None
) -> "networkx.DiGraph[str]":
    """Return the graph of what a file and its imports load. docs/graph.md has the attributes.

    A node is a library's path, or its name if it was not found. Each edge has `how`.
    """
    from symcheck.checks.graph import graph_and_report

    options = Options(python=_optional_path(python), after=imports_from(after))
    return graph_and_report(os.fsdecode(target), options)[0]


def _settings(ignore: Ignored | Iterable[Ignored] | None, strict: bool) -> Settings:
    entries = [ignore] if isinstance(ignore, str | Mapping) else ignore or ()
    rules = (ignore_rule(dict(one) if isinstance(one, Mapping) else one) for one in entries)
    return Settings(disk.abspath(os.curdir), tuple(rules), strict=strict)


def _apply_settings(report: Report, settings: Settings) -> Report:
    if report.input_errors:
        raise InputError("\n".join(report.input_errors))
    return for_this_machine(replace(settings.apply(report), is_strict=settings.strict))


def _assignments(variables: Mapping[str, str] | None) -> tuple[str, ...]:
    return tuple(f"{name}={value}" for name, value in (variables or {}).items())


def _optional_path(value: Path | None) -> str | None:
    return None if value is None else os.fsdecode(value)
