"""`check`: any mix of targets becomes one report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from symcheck.api.files import check_file
from symcheck.api.options import Options, Path, imports_from, optional_path, strings
from symcheck.api.session import open_session
from symcheck.causes.case import Context
from symcheck.report import InputError, Report, Result


def check(
    targets: Path | Iterable[Path],
    python: Path | None = None,
    after: str | Iterable[str] | None = None,
    *,
    sysroot: Path | None = None,
    gpu: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    verify: bool = False,
) -> Report:
    """Check shared objects, directories, wheels or installed packages, without running them.

    `python` is an interpreter or an environment's folder; by default, the running one. `after`
    names what is imported first: by default the file's evident framework, and `[]` for nothing.
    Raises InputError if a target cannot be checked.
    """
    options = Options(
        python=optional_path(python),
        after=imports_from(after),
        sysroot=optional_path(sysroot),
        gpus=None if gpu is None else strings(gpu),
        verify=verify,
        ignore=strings(ignore),
    )
    report = check_targets(strings(targets), options)
    if report.input_errors:
        raise InputError("\n".join(report.input_errors))
    return report


def check_targets(targets: Sequence[str], options: Options) -> Report:
    """A target that cannot be checked is listed in the report, and the others still are."""
    if not targets:
        raise InputError("nothing to check: no target was given")
    results: list[Result] = []
    errors = []
    with open_session(options, targets) as context:
        for target in dict.fromkeys(targets):
            try:
                results += _check_target(context, target, options)
            except InputError as error:
                errors.append(str(error))
        summary = context.environment.summary()
    kept = tuple(_without(result, options.ignore) for result in results)
    return Report(summary, kept, tuple(dict.fromkeys(errors)))


def _check_target(context: Context, target: str, options: Options) -> list[Result]:
    return [check_file(context, target, options)]


def _without(result: Result, codes: Sequence[str]) -> Result:
    findings = tuple(finding for finding in result.findings if finding.cause not in codes)
    return (
        result
        if findings == result.findings
        else replace(result, findings=findings, _conclusion="")
    )
