"""Checks a package: its import as a program, and then the compiled files that this leaves alone."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from symcheck.checks.batch import Batch, Outcome
from symcheck.checks.excuses.excuse import Excuse, excused
from symcheck.checks.file import described, verified
from symcheck.checks.options import Options
from symcheck.checks.program import Loaded, follow, is_swallowed
from symcheck.checks.roots import SharedObject
from symcheck.checks.script import by_importing, program_result
from symcheck.evidence.session import Session
from symcheck.formats.header import Identity
from symcheck.loading.failures import Refused
from symcheck.programs.history import Fate
from symcheck.programs.steps import Program
from symcheck.report.details import DetailedResult

# What tells the builds of one library apart, at the end of its name.
_VARIANT = r"(?:[-_](?:cpu|cuda|cu|rocm|hip|xpu|avx)\w*|\d+)$"


class PackageImport:
    def __init__(self, session: Session, name: str, options: Options) -> None:
        self._session, self._name, self._options = session, name, options
        self._followed = follow(session, Program(module=name), options.after)
        self._rest = list(self._followed.loads)

    def run(
        self,
        batch: Batch,
        files: list[SharedObject],
        is_spare: Callable[[SharedObject], bool] = lambda file: False,
    ) -> dict[SharedObject, Outcome]:
        """The batch is left with those of the files that the import does not open."""
        by_identity: dict[Identity | None, SharedObject] = {
            file.header.identity: file for file in files
        }
        rest = []
        for loaded in self._followed.loads:
            file = by_identity.pop(_identity(loaded), None)
            if not file or not loaded.attempt:
                rest.append(loaded)
            elif loaded.event.context.is_certain or loaded.event.fate is Fate.DONE:
                batch.settle(file, loaded.attempt, self._of_file(file, loaded))
        self._rest = rest
        return self._with_variants_excused(batch.run(files, is_spare))

    def _of_file(self, file: SharedObject, loaded: Loaded) -> DetailedResult:
        assert loaded.attempt
        result = described(self._session, loaded.attempt, replace(loaded.result, path=file.path))
        if loaded.event.fate is Fate.CAUGHT and is_swallowed(self._followed.history, loaded.event):
            # The package is asked about, and this is a part of it that nothing stands in for.
            findings = (
                replace(f, severity="error") if f.severity == "warning" else f
                for f in result.findings
            )
            result = replace(result, findings=tuple(findings))
        return verified(self._session, loaded.attempt, result) if self._options.verify else result

    def _with_variants_excused(
        self, outcomes: dict[SharedObject, Outcome]
    ) -> dict[SharedObject, Outcome]:
        """Once one build of a library has loaded, the builds for other machines need not."""
        roots = (
            one.attempt.load.root
            for one in self._followed.loads
            if one.attempt and one.event.fate is Fate.DONE
        )
        chosen = {_family(root.path): root.file_name for root in roots if root}
        excused_ones = {}
        for file, outcome in outcomes.items():
            winner = chosen.get(_family(file.absolute_path))
            errors = [f for f in outcome.result.findings if f.severity == "error"]
            if winner and winner != file.name and outcome.lacks and errors:
                excuse = Excuse(
                    dict.fromkeys(errors), remark=f"the import takes {winner} in its place"
                )
                result = replace(excused(outcome.result, excuse), is_echo=True)
                excused_ones[file] = outcome._replace(result=result, is_root=False)
        return outcomes | excused_ones

    def results(self, of_files: Iterable[DetailedResult]) -> list[DetailedResult]:
        """The import has a result of its own where the files' results do not tell all."""
        session, files = self._session, list(of_files)
        result = program_result(session, self._name, self._followed, self._rest, self._options)
        result = replace(result, to_see=by_importing(self._name))
        if self._options.verify:
            from symcheck.checks.verify import verified_imports

            is_failed = any(f.severity == "error" for file in files for f in file.findings)
            result = (
                result
                if is_failed
                else verified_imports(session, result, self._followed.history, self._name)
            )
        told = {
            (f.cause, file.path) for file in files for f in file.findings if f.severity == "error"
        }
        untold = tuple(f for f in result.findings if (f.cause, f.subject) not in told)
        result = replace(result, findings=untold)
        is_told = result.verdict == "loads" or (told and result.verdict != "unknown")
        if files and is_told and not (result.findings or result.not_followed):
            return files
        return [result, *files]


def _identity(loaded: Loaded) -> Identity | None:
    load = loaded.event.load
    if load is None or load.root:
        return load.root.identity if load and load.root else None
    return next((f.header.identity for f in load.failures if isinstance(f, Refused)), None)


def _family(path: str) -> tuple[str, str]:
    folder, name = posixpath.split(path)
    return posixpath.normpath(folder), re.sub(_VARIANT, "", name.partition(".")[0])
