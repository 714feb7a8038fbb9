"""One result for a whole program."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from symcheck.checks.file import assumed_of, require_readable, setting_of
from symcheck.checks.options import Options
from symcheck.checks.program import Followed, Loaded, follow
from symcheck.checks.program_text import not_followed, subject_of
from symcheck.diagnosis.engine import ranked
from symcheck.errors import InputError
from symcheck.evidence.session import Session
from symcheck.programs.history import Fate
from symcheck.programs.steps import Program, is_notebook
from symcheck.report import Verdict
from symcheck.report.details import DetailedFinding, DetailedResult
from symcheck.wording import count, shell_path


def check_script(session: Session, path: str, options: Options) -> DetailedResult:
    require_readable(session, path)
    if not session.target.tree.is_file(path):
        raise InputError(f"{path}: not a regular file")
    followed = follow(session, Program(script=path), options.after)
    result = program_result(session, path, followed, followed.loads, options)
    if options.verify:
        from symcheck.checks.verify import verified_imports

        result = verified_imports(session, result, followed.history)
    if is_notebook(path):
        return replace(result, to_see="`%load_ext symcheck` explains an import that really fails")
    return replace(result, to_see=by_running(shell_path(path)))


def by_running(arguments: str) -> str:
    return f"`symcheck run -- python {arguments}` sees what really loads"


def by_importing(module: str) -> str:
    return by_running(f"-c {shlex.quote(f'import {module}')}")


def program_result(
    session: Session, name: str, followed: Followed, loads: Sequence[Loaded], options: Options
) -> DetailedResult:
    """With the findings of those of its loads."""
    history, imports = followed.history, options.after or ()
    verdict, error = _verdict(followed)
    failed = [one.result for one in loads if one.event.fate is Fate.FATAL]
    defaults = ["its options have their defaults"] if history.takes_defaults else []
    libraries = len(history.process.objects) - len(history.start.objects)
    return DetailedResult(
        name,
        verdict,
        error,
        (*assumed_of(session.target), *(f"import {module}" for module in imports), *defaults),
        ranked(dict.fromkeys(finding for one in loads for finding in _named(one))),
        not_followed=not_followed(session.target, history),
        imports=imports,
        is_program=True,
        remark=", ".join(
            (setting_of(session, imports), count(libraries, "compiled file"), *defaults)
        ),
        conclusion=failed[0].conclusion if len(failed) == 1 else "",
        built_with=next((one.built_with for one in failed), ()),
        trail=tuple(line for one in failed for line in one.trail),
    )


def _verdict(followed: Followed) -> tuple[Verdict, str | None]:
    """With the first error."""
    failed = [
        one
        for one in followed.loads
        if one.result.verdict in ("fails", "crashes")
        if any(finding.severity == "error" for finding in one.result.findings)
    ]
    if failed:
        first = min(failed, key=lambda one: followed.history.events.index(one.event)).result
        return first.verdict, first.loader_error
    is_open = any(gap.is_decisive for gap in followed.history.gaps) or any(
        one.event.fate is Fate.POSSIBLE or one.result.verdict == "unknown" for one in followed.loads
    )
    return "unknown" if is_open else "loads", None


def _named(loaded: Loaded) -> list[DetailedFinding]:
    """A headline that is about the file itself has to say which file that is."""
    subject = subject_of(loaded.event)
    return [
        finding
        if f"`{subject}`" in finding.message
        else replace(finding, message=f"`{subject}`: {finding.message}")
        for finding in loaded.result.findings
    ]
