"""Checks many shared objects, each in the way that it would really be loaded."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from symcheck.checks.core.assumptions import first_attempt
from symcheck.checks.core.file import check_attempt
from symcheck.checks.core.roots import SharedObject, is_for_another_python, users_of
from symcheck.checks.core.siblings import Siblings
from symcheck.checks.options import Options
from symcheck.context.session import Session
from symcheck.formats.header import Identity
from symcheck.host.workers import Lost, answers, worker_count
from symcheck.judging.verdicts import is_better, judge, not_examined
from symcheck.loading.failures import Failure, NotFound, Refused, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load
from symcheck.report.examined import Examined, LoadError, with_subject
from symcheck.report.types import Result, Subject
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.scenario import Scenario
from symcheck.wording import listing

Review = Callable[[str, Attempt], Result]


class Outcome(NamedTuple):
    result: Result
    reached: dict[Identity, LoadError | None]  # how each library that the file pulls in fares
    lacks: tuple[str, ...] = ()  # the libraries whose absence is all that is known to be wrong
    is_root: bool = True


class Batch:
    """One check of many files. Those that cannot be checked are added to `errors`."""

    def __init__(
        self, session: Session, options: Options, errors: list[str], review: Review | None = None
    ) -> None:
        self._session, self._options, self._errors = session, options, errors
        self._review = review or (
            lambda path, attempt: check_attempt(session, path, attempt, options)
        )
        self._outcomes: dict[Identity, Outcome] = {}

    def run(
        self,
        files: Sequence[SharedObject],
        is_unused: Callable[[SharedObject], bool] = lambda file: False,
        is_opened: Callable[[SharedObject], bool] = lambda file: False,
    ) -> dict[SharedObject, Outcome]:
        """Check the files. An unused or vendored one need not load alone, unless it `is_opened`."""
        target, users = self._session.target, users_of(files)
        self._siblings = Siblings(self._session, files)
        distinct = _without_links(files)
        needed = {f.header.identity for f in files if not f.names.isdisjoint(users)}
        for file in distinct:
            if is_for_another_python(target, file.path):
                self._skip(file, "it is for another Python")
        left = self._not_yet_checked(distinct)
        free = [
            file for file in left if not (file.is_vendored or file.is_allocator or is_unused(file))
        ]
        self._check([f for f in free if f.header.identity not in needed], as_roots=True)
        self._check(list(self._passed_over(free, users)), as_roots=True)
        self._check(list(filter(is_opened, self._not_yet_checked(distinct))), as_roots=True)
        self._check(self._not_yet_checked(distinct), as_roots=False)
        return {file: self._outcome_of(file) for file in distinct}

    def add_known_load(self, file: SharedObject, attempt: Attempt, result: Result) -> None:
        """Record the outcome of a file whose load is known already, before `run`."""
        self._record(
            file, Outcome(result, _reached(attempt.load, result), missing_libraries(attempt))
        )

    def _not_yet_checked(self, files: Iterable[SharedObject]) -> list[SharedObject]:
        return [file for file in files if file.header.identity not in self._outcomes]

    def _passed_over(
        self, files: Sequence[SharedObject], users: dict[str, list[SharedObject]]
    ) -> Iterator[SharedObject]:
        """Yield the unchecked files that only share a name with a needed one, except copies."""
        left = self._not_yet_checked(files)
        used = {(posixpath.dirname(f.path), n) for f in set(files) - set(left) for n in f.names}
        for file in left:
            theirs = (
                self._outcomes.get(u.header.identity) for n in file.names for u in users.get(n, ())
            )
            is_copy = any((posixpath.dirname(file.path), name) in used for name in file.names)
            if not is_copy and all(found and found.result.verdict == "loads" for found in theirs):
                yield file

    def _check(self, files: Sequence[SharedObject], *, as_roots: bool) -> None:
        paths = [file.path for file in files]
        workers = worker_count(self._options.jobs, len(paths))
        self._prepare(files, will_fork=workers > 1)
        found = {}
        for path, answer in answers(partial(self._examine, is_root=as_roots), paths, workers):
            found[path] = answer
            if self._options.progress:
                self._options.progress(len(found), len(paths))
        # In the order of the files, so that it does not matter which worker was quickest.
        for file in files:
            outcome = found[file.path]
            if isinstance(outcome, Lost):
                subject = outcome.reason.partition(": ")[0]
                named = subject.endswith(".whl") or outcome.reason.startswith(f"{file.path}: ")
                self._errors.append(outcome.reason if named else f"{file.path}: {outcome.reason}")
                self._skip(file, "its check failed")
            else:
                self._record(file, outcome)

    def _prepare(self, files: Sequence[SharedObject], *, will_fork: bool) -> None:
        """Do the work that all the files share once, so that its errors are reported once."""
        session, simulator = self._session, self._session.simulator
        for path in {posixpath.dirname(file.path): file.path for file in files}.values():
            folder, package = session.target.package_of(path)
            if package:
                simulator.add_import_folder(folder)
        if files and self._options.after:
            first_attempt(session, files[0].path, self._options.after)
        if files:
            simulator.prepare(Scenario())
        if will_fork:
            session.target.reader.close()  # a sandbox cannot be shared

    def _examine(self, path: str, *, is_root: bool) -> Outcome:
        if is_root:
            attempt = first_attempt(self._session, path, self._options.after)
            opened: list[str] = []
            if attempt.failures and self._options.after is None:
                attempt, opened = self._siblings.opened_first(path, attempt)
            result = _with_opened_first(self._review(path, attempt), opened)
            return Outcome(result, _reached(attempt.load, result), missing_libraries(attempt))
        attempt = self._session.simulator.attempt(path, Scenario(self._options.after or ()))
        if attempt.verdict == "loads":
            return Outcome(judge(Examined(Subject(path), remark="on its own")), {}, is_root=False)
        return Outcome(not_examined(Subject(path), "nothing reaches it"), {}, is_root=False)

    def _skip(self, file: SharedObject, reason: str) -> None:
        result = not_examined(Subject(file.path), reason)
        self._outcomes[file.header.identity] = Outcome(result, {}, is_root=False)

    def _record(self, file: SharedObject, outcome: Outcome) -> None:
        """Keep a file's outcome, and give each dependency its best verdict among its users."""
        self._outcomes[file.header.identity] = outcome
        for identity, error in outcome.reached.items():
            known = self._outcomes.get(identity)
            result = judge(Examined(Subject(), error=error, remark=f"through {file.name}"))
            if not known or (not known.is_root and is_better(result, known.result)):
                result = replace(result, is_reported_elsewhere=True)
                self._outcomes[identity] = Outcome(result, {}, is_root=False)

    def _outcome_of(self, file: SharedObject) -> Outcome:
        outcome = self._outcomes[file.header.identity]
        result = with_subject(outcome.result, Subject(file.path))
        result = replace(result, distribution=file.distribution)
        return outcome._replace(result=result)


def _with_opened_first(result: Result, opened: list[str]) -> Result:
    if not opened:
        return result
    assumes = (*result.assumes, *(f"its package opens {name}" for name in opened))
    remarks = f"{result.remark}, once its package has opened {listing(opened)}"
    return replace(result, assumes=assumes, remark=remarks)


def _without_links(files: Sequence[SharedObject]) -> list[SharedObject]:
    """Return one name for each file: of several links, the module's or the SONAME."""
    chosen: dict[Identity, SharedObject] = {}
    for file in files:
        known = chosen.setdefault(file.header.identity, file)
        if known is not file and _name_rank(file) > _name_rank(known):
            chosen[file.header.identity] = file
    return sorted(chosen.values(), key=lambda file: file.path)


def _name_rank(file: SharedObject) -> tuple[bool, int]:
    return file.is_module, -len(file.names)


def _reached(load: Load, result: Result) -> dict[Identity, LoadError | None]:
    """Return the first error at or below each library of the load."""
    doubt = LoadError(is_certain=False)

    def error_of(failure: Failure) -> LoadError | None:
        is_sure = result.verdict != "unknown" and failure.verdict != "unknown"
        return LoadError.of(failure.verdict, failure.message) if is_sure else doubt

    reached = {f.header.identity: error_of(f) for f in load.failures if isinstance(f, Refused)}
    first = {failure.consumer: failure for failure in reversed(load.failures)}
    if_sound = doubt if result.verdict == "unknown" and not first else None
    for library in load.scope:
        below = _with_dependencies(load, library) if first else ()
        failure = next((first[loaded] for loaded in below if loaded in first), None)
        reached.setdefault(library.identity, error_of(failure) if failure else if_sound)
    return reached


def _with_dependencies(load: Load, library: Loaded) -> list[Loaded]:
    found, seen = [library], {library}
    for loaded in found:  # it grows as we go
        targets = dict.fromkeys(edge.provider for edge in load.after.edges[loaded])
        found += [target for target in targets if target and target not in seen]
        seen.update(filter(None, targets))
    return found


def missing_libraries(attempt: Attempt) -> tuple[str, ...]:
    """Return the libraries that are not found, if nothing else is known to be wrong."""
    failures = attempt.load.failures
    if any(load.failures for _, load in attempt.imports):
        return ()
    if not all(isinstance(failure, NotFound | Unresolved) for failure in failures):
        return ()
    return tuple(f.name for f in failures if isinstance(f, NotFound) and f.consumer)
