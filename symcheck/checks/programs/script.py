"""One result for a whole program."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from symcheck.checks.core.file import assumed_of, require_readable, setting_of
from symcheck.checks.options import Options
from symcheck.checks.programs.following import Followed, ProgramLoad, follow, stored_for
from symcheck.checks.programs.places import not_followed, subject_of
from symcheck.context.session import Session
from symcheck.diagnosis.engine import ranked
from symcheck.errors import InputError
from symcheck.judging.merging import merged, without_repeats
from symcheck.judging.verdicts import judge
from symcheck.programs.history import Fate, History
from symcheck.programs.steps import FindModule, Program, is_notebook
from symcheck.report.examined import Audit, Coverage, Examined, LoadError
from symcheck.report.types import Finding, Result, Subject, has_error, has_failed
from symcheck.wording import count, shell_path


def check_script(session: Session, path: str, options: Options) -> Result:
    require_readable(session, path)
    if not session.target.tree.is_file(path):
        raise InputError(f"{path}: not a regular file")
    followed = follow(session, Program(script=path), options.after)
    history = followed.history
    audit = stored_for(session, history, "audit", lambda: _audit(session, history, options))
    result = program_result(session, path, followed, followed.loads, options, audit)
    if session.target.has_gpu:
        from symcheck.checks.gpu.warnings import with_gpu_warnings

        loaded = [one.path for one in history.process.objects][::-1]
        result = with_gpu_warnings(session, result, history.modules, loaded)
    if options.verify:
        from symcheck.checks.core.verify import verified_imports

        result = verified_imports(session, result, history)
    if is_notebook(path):
        return replace(result, hint="`%load_ext symcheck` explains an import that really fails")
    return replace(result, hint=by_running(shell_path(path), options))


def _audit(session: Session, history: History, options: Options) -> Audit:
    from symcheck.checks.programs.distributions import audit_distributions

    return audit_distributions(session, history, options)


def by_running(arguments: str, options: Options) -> str:
    """Return the hint to run the program, unless it is another machine's."""
    is_here = options.sysroot is None and options.platform is None
    return f"`symcheck run -- python {arguments}` sees what really loads" if is_here else ""


def by_importing(module: str, options: Options) -> str:
    return by_running(f"-c {shlex.quote(f'import {module}')}", options)


def program_result(
    session: Session,
    name: str,
    followed: Followed,
    loads: Sequence[ProgramLoad],
    options: Options,
    audit: Audit = Audit(),  # noqa: B008 - it is immutable
) -> Result:
    """Return a whole program's result, with the findings of `loads` and of the audit."""
    history, imports = followed.history, options.after or ()
    failed = [one.result for one in loads if one.event.fate is Fate.FATAL]
    defaults = ["its options have their defaults"] if history.takes_defaults else []
    libraries = len(history.process.objects) - len(history.start.objects)
    named = (finding for one in _merged(session, loads) for finding in _named(one))
    findings = ranked(without_repeats([*dict.fromkeys(named)], audit.findings))
    is_complete = _is_complete(followed) and not audit.findings
    coverage = Coverage(is_complete, "", not_followed(session.target, history))
    error = _first_error(followed) or audit.error
    return replace(
        judge(Examined(Subject(name, "program"), findings, error, coverage)),
        assumes=(*assumed_of(session.target), *(f"import {one}" for one in imports), *defaults),
        imports=imports,
        remark=", ".join(
            (setting_of(session, imports), count(libraries, "compiled file"), *defaults)
        ),
        conclusion=failed[0].conclusion if len(failed) == 1 else "",
        built_with=next((one.built_with for one in failed), ()),
        trail=tuple(line for one in failed for line in one.trail),
    )


def _first_error(followed: Followed) -> LoadError | None:
    """Return the error of the first load that ends the program."""
    failed = [
        one for one in followed.loads if has_failed(one.result) and has_error(one.result.findings)
    ]
    first = min(failed, key=lambda one: followed.history.events.index(one.event), default=None)
    return first and LoadError.of(first.result.verdict, first.result.loader_error)


def _is_complete(followed: Followed) -> bool:
    """Whether every load was followed, and none is in doubt."""
    return not any(gap.is_decisive for gap in followed.history.gaps) and not any(
        one.event.fate is Fate.POSSIBLE or one.result.verdict == "unknown" for one in followed.loads
    )


def _merged(session: Session, loads: Sequence[ProgramLoad]) -> Iterator[ProgramLoad]:
    """Yield the loads, with a fault that several share kept on the first."""
    results = iter(merged(session.target.tree, (one.result for one in loads if one.result.path)))
    installs: set[tuple[str, ...]] = set()  # for missing modules and names
    for one in loads:
        own = {(f.fix and f.fix.commands) or (f.message,) for f in one.result.findings}
        if one.result.path:
            yield one._replace(result=next(results))
        elif not (own and own <= installs):
            installs |= own
            yield one


def _named(loaded: ProgramLoad) -> list[Finding]:
    """Return a load's findings, each with the module's or the file's name in its headline."""
    subject = subject_of(loaded.event)
    return [
        finding
        if f"`{subject}`" in finding.message or isinstance(loaded.event.step, FindModule)
        else replace(finding, message=f"`{subject}`: {finding.message}")
        for finding in loaded.result.findings
    ]
