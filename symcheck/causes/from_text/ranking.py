"""A logged error becomes a result, with its likeliest causes first."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from symcheck.causes.from_text import libraries, package_checks, refusals, symbols
from symcheck.causes.from_text.account import LogCase, file_name
from symcheck.causes.from_text.framework_symbols import framework_of
from symcheck.causes.from_text.logged_commands import with_corrected_command
from symcheck.frameworks import FRAMEWORKS
from symcheck.logs import ErrorKind as Kind
from symcheck.report import BuiltFor, Finding, Result, Severity
from symcheck.report.types import Symbol

MAX_CAUSES = 3
RULES: dict[Kind, Callable[[LogCase], list[Finding]]] = {
    Kind.UNDEFINED_SYMBOL: symbols.rank,
    Kind.SYMBOL_LOOKUP_FAILED: symbols.rank,
    Kind.UNDEFINED_REFERENCE: symbols.rank,
    Kind.LINK_LIBRARY_NOT_FOUND: libraries.rank_unlinkable,
    Kind.LIBRARY_NOT_FOUND: libraries.rank_missing,
    Kind.DLOPEN_FAILED: libraries.rank_missing,
    Kind.VERSION_NOT_FOUND: libraries.rank_version,
    Kind.STATIC_TLS: refusals.rank_static_tls,
    Kind.EXECUTABLE_STACK: refusals.rank_executable_stack,
    Kind.WRONG_ARCHITECTURE: refusals.rank_architecture,
    Kind.DAMAGED_FILE: refusals.rank_damage,
    Kind.LOAD_REFUSED: refusals.rank_refusal,
    Kind.WINDOWS_MODULE_NOT_FOUND: refusals.rank_windows_module,
    Kind.WINDOWS_PROCEDURE_NOT_FOUND: refusals.rank_windows_procedure,
    Kind.WINDOWS_LOAD_FAILED: refusals.rank_windows_failure,
    Kind.MISSING_INIT_FUNCTION: package_checks.rank_init_function,
    Kind.PYTHON_VERSION_MISMATCH: package_checks.rank_python_version,
    Kind.NUMPY_ABI: package_checks.rank_numpy,
    Kind.NO_KERNEL_IMAGE: package_checks.rank_kernel_image,
    Kind.CUDNN_VERSION_MISMATCH: package_checks.rank_cudnn_check,
    Kind.BUILD_MISMATCH: package_checks.rank_build_check,
    Kind.MISSING_OPERATOR: package_checks.rank_operator,
    Kind.HIDDEN_LOAD_FAILURE: package_checks.rank_hidden,
    Kind.EXTENSION_NOT_FOUND: package_checks.rank_no_extension,
    Kind.GPU_OUT_OF_MEMORY: package_checks.rank_full_gpu,
    Kind.OTHER_FATAL: package_checks.rank_other_failure,
}
_ABOUT_A_SYMBOL = (Kind.UNDEFINED_SYMBOL, Kind.SYMBOL_LOOKUP_FAILED, Kind.UNDEFINED_REFERENCE)


def result_from_text(
    case: LogCase, severity: Severity, ignore: Collection[str] = (), notes: Sequence[str] = ()
) -> Result:
    """The notes go to the first finding. No worse guess takes an ignored cause's place."""
    error = case.error
    ranked = RULES[error.kind](case)[:MAX_CAUSES]
    kept = [] if ranked[0].cause in ignore else [f for f in ranked if f.cause not in ignore]
    named = [one.symbol for one in (error, *error.effects) if one.kind in _ABOUT_A_SYMBOL]
    findings: list[Finding] = []
    for finding in kept:
        lead_in = () if findings else (*notes, *_remarks(case))
        finding = replace(
            finding,
            message=finding.message.removeprefix("is ").removeprefix("was "),
            severity=severity,
            symbols=tuple(map(Symbol.named, dict.fromkeys(filter(None, named)))),
            evidence=(*lead_in, *finding.evidence),
        )
        is_said = any(earlier.fix == finding.fix for earlier in kept[: len(findings)])
        findings.append(finding if is_said else with_corrected_command(case, finding))
    return Result(
        case.path,
        "fails" if error.kind.is_load_error else "unknown",
        error.text if error.kind.is_load_error else None,
        findings=tuple(findings),
        built_for=tuple(_built_for(case)),
        _context=", ".join(_setting(case)),
        _logged=error.text,
    )


def _remarks(case: LogCase) -> Iterator[str]:
    error = case.error
    if error.truncated:
        yield "the symbol is cut short in the log, and the whole of it would tell more"
    for effect in error.effects:
        yield f"this follows from it, and is no fault of its own\n{effect.text}"
        if effect.kind is Kind.SYMBOL_LOOKUP_FAILED and effect.path:
            blamed = file_name(effect.path)
            yield f"`{case.library}` was never opened; `{blamed}`, which is blamed, is fine"
    if not error.fatal and not any(effect.fatal for effect in error.effects):
        yield "the log gives this only as a warning, and the program went on"


def _built_for(case: LogCase) -> Iterator[BuiltFor]:
    """The releases that have the symbol or the library, where that rules any out."""
    if case.error.kind in _ABOUT_A_SYMBOL:
        framework = framework_of(case)
        for package, releases in case.having.items():
            is_meant = (framework and framework.module) == package or not any(
                package == kind.module for kind in FRAMEWORKS
            )
            if is_meant and package not in ("glibc", "libstdc++") and not case.is_in_every(package):
                yield BuiltFor(package, releases)
    elif (kind := libraries.framework_with(case.library)) and (
        releases := libraries.releases_with(case, kind)
    ):
        yield BuiltFor(kind.module, releases)


def _setting(case: LogCase) -> Iterator[str]:
    yield "judged from the text"
    if case.python:
        yield f"Python {case.python}"
    for kind in FRAMEWORKS:
        if version := case.version_of(kind):
            yield f"{kind.title} {version}"
    if case.is_conda:
        yield "conda"
