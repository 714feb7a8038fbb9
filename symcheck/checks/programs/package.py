"""Checks a package: its import as a program, and then the compiled files that this misses."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from symcheck.checks.core.batch import Batch, Outcome
from symcheck.checks.core.file import described, verified
from symcheck.checks.core.roots import SharedObject, name_without_variant
from symcheck.checks.options import Options
from symcheck.checks.programs.distributions import audit_distributions
from symcheck.checks.programs.following import ProgramLoad, follow
from symcheck.checks.programs.script import by_importing, program_result
from symcheck.context.session import Session
from symcheck.formats.header import Identity
from symcheck.judging.programs import is_swallowed
from symcheck.judging.severities import with_warnings_as_errors
from symcheck.judging.suppression import Suppression, suppressed
from symcheck.loading.failures import Refused
from symcheck.programs.history import Fate
from symcheck.programs.steps import Program
from symcheck.report.examined import with_subject
from symcheck.report.types import Result, Subject


class PackageImport:
    def __init__(self, session: Session, name: str, options: Options) -> None:
        self._session, self._name, self._options = session, name, options
        self._followed = follow(session, Program(module=name), options.after)
        self._rest = list(self._followed.loads)
        self._files: list[str] = []  # those that get results of their own

    def run(
        self,
        batch: Batch,
        files: list[SharedObject],
        is_unused: Callable[[SharedObject], bool] = lambda file: False,
    ) -> dict[SharedObject, Outcome]:
        """Give the files that the import opens their results, and let the batch check the rest."""
        by_identity: dict[Identity | None, SharedObject] = {
            file.header.identity: file for file in files
        }
        rest = []
        for loaded in self._followed.loads:
            file = by_identity.pop(_identity(loaded), None)
            if not file or not loaded.attempt:
                rest.append(loaded)
            elif loaded.event.context.is_certain or loaded.event.fate is Fate.DONE:
                batch.add_known_load(file, loaded.attempt, self._result_of_file(file, loaded))
        self._rest, self._files = rest, [file.absolute_path for file in files]
        return self._without_other_variants(batch.run(files, is_unused))

    def _result_of_file(self, file: SharedObject, loaded: ProgramLoad) -> Result:
        assert loaded.attempt
        result = described(
            self._session, loaded.attempt, with_subject(loaded.result, Subject(file.path))
        )
        if loaded.event.fate is Fate.CAUGHT and is_swallowed(self._followed.history, loaded.event):
            # The user asks about this very package, and a part of it is missing.
            result = with_warnings_as_errors(result)
        return verified(self._session, loaded.attempt, result) if self._options.verify else result

    def _without_other_variants(
        self, outcomes: dict[SharedObject, Outcome]
    ) -> dict[SharedObject, Outcome]:
        """Drop the errors of a library's other builds, such as for a GPU, once one has loaded."""
        done = (one.attempt for one in self._followed.loads if one.event.fate is Fate.DONE)
        roots = (attempt.load.root for attempt in done if attempt)
        chosen = {name_without_variant(root.path): root.file_name for root in roots if root}
        unused = {}
        for file, outcome in outcomes.items():
            winner = chosen.get(name_without_variant(file.absolute_path))
            errors = [f for f in outcome.result.findings if f.severity == "error"]
            if winner and winner != file.name and outcome.lacks and errors:
                remark = f"the import takes {winner} in its place"
                suppression = Suppression(errors, remark=remark, is_reported_elsewhere=True)
                result = suppressed(outcome.result, suppression)
                unused[file] = outcome._replace(result=result, is_root=False)
        return outcomes | unused

    def results(self, of_files: Iterable[Result]) -> list[Result]:
        """Return the files' results, after one for the import if that has more to report."""
        session, files = self._session, list(of_files)
        audit = audit_distributions(session, self._followed.history, self._options, {*self._files})
        result = program_result(
            session, self._name, self._followed, self._rest, self._options, audit
        )
        result = replace(result, hint=by_importing(self._name, self._options))
        if self._options.verify:
            from symcheck.checks.core.verify import verified_imports

            is_failed = any(f.severity == "error" for file in files for f in file.findings)
            if not is_failed:
                result = verified_imports(session, result, self._followed.history, self._name)
        told = {
            (f.cause, file.path) for file in files for f in file.findings if f.severity == "error"
        }
        unreported = tuple(f for f in result.findings if (f.cause, f.file) not in told)
        result = replace(result, findings=unreported)
        is_reported = result.verdict == "loads" or (told and result.verdict != "unknown")
        if files and is_reported and not (result.findings or result.not_followed):
            return files
        return [result, *files]


def _identity(loaded: ProgramLoad) -> Identity | None:
    load = loaded.event.load
    if load is None or load.root:
        return load.root.identity if load and load.root else None
    return next((f.header.identity for f in load.failures if isinstance(f, Refused)), None)
