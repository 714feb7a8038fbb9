"""One result for each framework: its build, the driver, the libraries and the device code."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from symcheck.causes import cuda_arch
from symcheck.checks.core.file import setting_of
from symcheck.context.gpu_case import GpuCase, is_nvidias
from symcheck.context.session import Session
from symcheck.diagnosis.engine import ask, finding_of, findings_from, ranked
from symcheck.diagnosis.files import explain_failures
from symcheck.diagnosis.rules.gpu import WITH_CUDA, WITHOUT_CUDA
from symcheck.errors import InputError, LimitError
from symcheck.frameworks.gpu.registry import ON_GPU, module_named
from symcheck.judging.severities import with_severity
from symcheck.judging.verdicts import judge, not_examined
from symcheck.loading.failures import NotFound
from symcheck.packages.dependencies import Dependencies
from symcheck.programs.steps import OpenLibrary
from symcheck.remedies.remedy import installs_of
from symcheck.report.examined import Coverage, Examined, LoadError
from symcheck.report.types import Finding, Result, Subject
from symcheck.wording import did_you_mean, dotted, listing

_MAX_DIAGNOSED = 6


def check_frameworks(
    session: Session, names: Sequence[str], after: Sequence[str], errors: list[str]
) -> list[Result]:
    """Check the named frameworks, or else all that are installed."""
    python = session.target.interpreter.path
    if absent := [module for module in after if not session.simulator.can_import(module)]:
        raise InputError(
            f"{listing(absent)} is not installed for {python}, so it cannot come first"
        )
    modules = list(dict.fromkeys(map(_known_module, names))) or list(ON_GPU)
    results = list(gpu_results(session, modules, after))
    if missing := [one for one in modules if one not in (result.path for result in results)]:
        if names:
            errors += (f"{one} is not installed for {python}" for one in missing)
        elif not results:
            errors.append(f"none of {listing(missing, len(missing))} is installed for {python}")
    return results


def _known_module(name: str) -> str:
    if (module := module_named(name)) not in ON_GPU:
        known = listing(ON_GPU, len(ON_GPU))
        raise InputError(f"`gpu` knows {known}, not `{name}`{did_you_mean(name, ON_GPU)}")
    return module


def gpu_results(
    session: Session,
    modules: Iterable[str],
    after: Sequence[str] = (),
    preloads: Sequence[OpenLibrary] = (),
) -> Iterator[Result]:
    for framework in filter(None, (ON_GPU[module].locate(session.target) for module in modules)):
        try:
            yield _result_of(GpuCase(session, framework, after, preloads))
        except LimitError as error:
            raise error.refusing(framework.folder) from None


def _result_of(case: GpuCase) -> Result:
    framework, target = case.framework, case.target
    subject = Subject(framework.module, "framework")
    if target.platform.name != "Linux" or target.stands_in_for:
        result = not_examined(subject, "only a real Linux system is checked")
    elif framework.other_platform and not framework.cuda:
        result = not_examined(subject, f"it is built for {framework.other_platform}, not CUDA")
    elif not framework.cuda or framework.broken_part:
        findings = [finding_of(cause, one) for cause, one in islice(ask(WITHOUT_CUDA, case), 1)]
        result = _judged(case, subject, findings, Coverage())
    else:
        findings = _for_one_build([*findings_from(WITH_CUDA, case), *_other_failures(case)])
        result = replace(_judged(case, subject, findings, _coverage(case)), gpu=tuple(_rows(case)))
    return replace(result, distribution=str(framework.distribution or framework))


def _for_one_build(findings: list[Finding]) -> list[Finding]:
    """Drop the installs for this build's libraries, if the build itself has to be replaced."""
    wrong = [one for one in findings if cuda_arch.CAUSE.made(one) and one.severity == "error"]
    if not any(one.fix and installs_of(one.fix) for one in wrong):
        return findings
    return [
        replace(one, fix=None) if one not in wrong and one.fix and installs_of(one.fix) else one
        for one in findings
    ]


def _judged(case: GpuCase, subject: Subject, findings: list[Finding], coverage: Coverage) -> Result:
    in_order = ranked(findings)
    reason = next((one.message for one in in_order if one.severity == "error"), None)
    remark = f"{case.framework}, {setting_of(case.session, ())}"
    error = LoadError(reason) if reason else None
    return judge(Examined(subject, in_order, error, coverage, remark))


def _other_failures(case: GpuCase) -> Iterable[Finding]:
    """Diagnose the loads that lack none of NVIDIA's libraries, and fail all the same."""
    found: dict[tuple[str, str | None], Finding] = {}
    for event, severity in case.failed[:_MAX_DIAGNOSED]:
        failures = case.failures_of(event)
        if not any(isinstance(one, NotFound) and is_nvidias(one.name) for one in failures):
            findings = explain_failures(case.case_of(event))
            for finding in findings if severity == "error" else with_severity(findings, severity):
                found.setdefault((finding.cause, finding.file), finding)
    return found.values()


def _coverage(case: GpuCase) -> Coverage:
    driver, has_gpu, gaps = case.driver, bool(case.target.gpus), []
    if not driver.is_present:
        gaps.append("the driver was not checked: there is none here, and no `--driver`")
    elif not driver.version and not driver.is_stub:
        gaps.append("the driver's version was not checked: nothing tells it, and no `--driver`")
    if not has_gpu:
        gaps.append("the architecture was not checked: there is no GPU here, and no `--gpu`")
    elif case.device_code is None:
        gaps.append("the architecture was not checked: its device code cannot be read")
    if absent := _absent_requirements(case):
        gaps.append(f"its import may fail: it requires {listing(absent)}; see `symcheck env`")
    return Coverage(is_complete=not gaps, not_followed=tuple(gaps))


def _absent_requirements(case: GpuCase) -> list[str]:
    """Return the framework's own that are not installed, but for the GPU's, which have findings."""
    owner, target = case.framework.distribution, case.target
    names = Dependencies(owner, target.installed.get, target.markers).direct_names if owner else []
    absent = (name for name in names if not target.installed.get(name))
    is_by_conda = owner and owner.installer == "conda"
    return [n for n in absent if not (is_by_conda or n.startswith(("nvidia-", "cuda-", "triton")))]


def _rows(case: GpuCase) -> Iterator[tuple[str, str]]:
    """Yield the facts for the table. Those that name a library give its path."""
    driver, (_, code) = case.driver, case.device_code or ("", None)
    yield "build", f"CUDA {dotted(case.framework.cuda)}"
    state = "a stub" if driver.is_stub else driver.version or "of an unknown version"
    yield "driver", state if driver.is_present else "not checked"
    if code:
        held = [*map(str, code.cubins), *(f"compute_{one.number}" for one in code.ptx)]
        yield "device code", " ".join(held)
    yield "GPU", ", ".join(case.target.gpus) or "not checked"
    paths = {
        one.image.name or one.file_name: posixpath.normpath(one.path) for one in case.libraries
    }
    yield from (dict.fromkeys(case.missing, "not found") | paths).items()
