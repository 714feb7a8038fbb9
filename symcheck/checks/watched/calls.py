"""Records a build's compiler calls, checks each link as it ends, and corrects the calls.

A call is corrected and run again while the build waits, since a temporary build folder is gone
afterwards. Only new flags for an object that is compiled already take another run of the build.
"""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace

from symcheck.causes.cause import Stage
from symcheck.checks.command import examine
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.checks.watched.backdating import Backdated
from symcheck.checks.watched.failures import failure_of
from symcheck.checks.watched.outputs import check_output, has_errors, is_plain_library
from symcheck.checks.watched.probes import is_probe
from symcheck.checks.watched.steps import Step
from symcheck.diagnosis.engine import findings_at
from symcheck.errors import InputError
from symcheck.evidence.link_inputs import link_inputs
from symcheck.evidence.session import Session
from symcheck.host.watching.server import Call, Handling, Outcome
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.compiler.flag import Flag
from symcheck.remedies.compiler.rewrite import rewrite
from symcheck.remedies.mending import has_flags
from symcheck.report.details import DetailedFinding

_MAX_ATTEMPTS = 6  # of one call; each uncovers the faults behind the last one's
_STOPPED = b"symcheck: this link is stopped, since its objects have to be compiled again\n"


class Calls:
    def __init__(
        self, options: Options, *, fix: bool, started: float, announce: Callable[[str], None]
    ) -> None:
        self.steps: dict[str, Step] = {}  # by what each makes
        self.backdated = Backdated()
        self.needs_another_run = False
        self._options, self._fix, self._started, self._announce = options, fix, started, announce
        self._planned: dict[str, list[DetailedFinding]] = {}  # for the next compile of each object
        self._probe_products: set[str] = set()

    def start_run(self) -> None:
        """What was in a temporary folder will be made again, under another name."""
        self.needs_another_run = False
        self.steps = {
            product: step
            for product, step in self.steps.items()
            if os.path.isdir(os.path.dirname(product))
        }

    def handle(self, call: Call) -> Handling | None:
        try:
            command = parse_command(call.argv, call.directory) if call.argv[1:] else None
        except InputError:  # gcc-ar, c++filt and the like
            return None
        if command is None:
            return None
        objects = set(map(os.path.normpath, command.objects))
        links_a_probe = objects and not command.sources and objects <= self._probe_products
        if links_a_probe or is_probe(command, self._started):
            self._probe_products.update(map(os.path.normpath, command.products))
            return None
        step = Step(command, command, call.argv)
        self.steps.update(dict.fromkeys(map(os.path.normpath, command.products), step))
        return self._attempts(step)

    def _attempts(self, step: Step) -> Handling:
        if planned := self._plan_for(step):
            with open_session(self._options) as session:
                self._correct_compile(session, step, planned)
        tried = set()
        while True:
            tried.add(tuple(step.argv))
            outcome = yield from _run(step)
            step.has_failed, step.result = outcome.status != 0, None
            if not step.has_failed and not step.command.is_shared:
                return outcome
            if step.has_failed and (lenient := _allowing_undefined(step.command)):
                has_stale_objects = yield from self._diagnose_strict_link(step, lenient, outcome)
            else:
                has_stale_objects = self._diagnose(step, outcome)
            if self._fix and has_stale_objects:
                # The build stops here, and so installs nothing that is broken.
                self.needs_another_run = step.has_failed = True
                _remove(step.product)
                return Outcome(1, outcome.errors + _STOPPED)
            if not self._fix or tuple(step.argv) in tried or len(tried) == _MAX_ATTEMPTS:
                return outcome
            causes = ", ".join(dict.fromkeys(finding.cause for finding in step.corrections))
            self._announce(
                f"building {os.path.basename(step.product)} again, corrected for {causes}"
            )

    def _diagnose_strict_link(
        self, step: Step, lenient: list[str], outcome: Outcome
    ) -> Generator[list[str], Outcome, bool]:
        """`--no-undefined` stops the link. A file that is linked without it shows the causes."""
        try:
            linked = yield from _run(replace(step, argv=lenient))
            has_stale_objects = self._diagnose(step, outcome if linked.status else linked)
        finally:
            _remove(step.product)
        # The file may well load, as one with Python's symbols does, but the build forbids those.
        return has_stale_objects if has_errors(step.result) else self._diagnose(step, outcome)

    def _diagnose(self, step: Step, outcome: Outcome) -> bool:
        """Sets its result, and corrects it. Returns whether any of its objects need other flags."""
        # Each session is new, since the build has changed the files that the last one read.
        with open_session(self._options) as session:
            session.libraries.link_folders += step.command.library_folders
            objects = list(self._objects_of(session, step))
            step.inputs = [self.steps[one] for one in objects if self._is_compiled(one)]
            if outcome.status:
                step.result = failure_of(session, step.command, step.product, outcome.errors)
                kept = (f for f in step.result.findings if f.cause not in self._options.ignore)
                flags = [f for f in kept if f.cause == "compile-flags" and has_flags(f)]
                step.apply(session.target, flags)
                # Of the flags that a failed call lacks, only this one is its objects' too.
                of_objects = [f for f in flags if f.fix and "-fPIC" in f.fix.compile_flags]
                return bool(of_objects) and self._correct_objects(session, objects, of_objects)
            findings = self._check_link(session, step)
            step.apply(session.target, findings)
            return has_errors(step.result) and self._correct_objects(session, objects, findings)

    def _check_link(self, session: Session, step: Step) -> list[DetailedFinding]:
        """Sets its result, and returns the findings that flags would mend."""
        command, path = step.command, step.product
        step.result = check_output(session, path, self._options)
        if not has_errors(step.result):
            return []
        faults = findings_at(Stage.WORKING_COMMAND, session, path, command)
        result = replace(step.result, findings=(*faults, *step.result.findings))
        step.result, applied, *_ = examine(session, command, path, result, self._options)
        if is_plain_library(session, result):
            # It may leave a function to the file that needs it, which is linked later.
            applied = [finding for finding in applied if finding.cause != "missing-definition"]
        return [finding for finding in applied if finding.severity == "error"]

    def _correct_objects(
        self, session: Session, objects: list[str], findings: list[DetailedFinding]
    ) -> bool:
        findings = [f for f in findings if f.fix and (f.fix.compile_flags or f.fix.remove_flags)]
        stale = []
        for path in objects:
            if self._is_compiled(path):
                is_stale = self._correct_compile(session, self.steps[path], findings)
            else:  # an earlier build made it, by a command that is not known yet
                is_new = any(f.fix and f.fix.compile_flags for f in findings)
                is_stale = is_new and path not in self._planned
            if is_stale:
                stale.append(path)
        for path in stale if self._fix else ():
            self._planned.setdefault(path, []).extend(findings)
            self.backdated.add(path)
        return bool(stale)

    def _correct_compile(
        self, session: Session, step: Step, findings: list[DetailedFinding]
    ) -> bool:
        faults = findings_at(Stage.WORKING_COMMAND, session, step.product, step.command)
        return step.apply(session.target, [*faults, *findings])

    def _plan_for(self, step: Step) -> list[DetailedFinding]:
        """pip builds in a new temporary folder each time, and then only the name is the same."""
        products = [os.path.normpath(product) for product in step.original.products]
        names = set(map(os.path.basename, products))
        return [
            finding
            for path, findings in self._planned.items()
            if path in products
            or (os.path.basename(path) in names and not os.path.isdir(os.path.dirname(path)))
            for finding in findings
        ]

    def _is_compiled(self, path: str) -> bool:
        return path in self.steps and bool(self.steps[path].command.sources)

    def _objects_of(self, session: Session, step: Step) -> Iterator[str]:
        """Those that it links, and those of the build's or the project's that its archives hold."""
        for path in map(os.path.normpath, step.command.objects if step.command.links else ()):
            if not path.endswith(".a"):
                yield path
                continue
            own = [*self.steps, *session.libraries.files_near(step.product)]
            members = {
                one.object.label[len(path) + 1 : -1]
                for one in link_inputs(session.target, [path], ())
            }
            yield from dict.fromkeys(one for one in own if os.path.basename(one) in members)


def _allowing_undefined(command: CompilerCommand) -> list[str] | None:
    """None unless it links a shared object, and forbids that any undefined symbol."""
    is_strict = Flag("--no-undefined") in command.flags or Flag("-z", "defs") in command.flags
    if not (command.is_shared and is_strict):
        return None
    return list(rewrite(command, remove_flags=["-Wl,--no-undefined", "-Wl,-z,defs"]).argv)


def _run(step: Step) -> Generator[list[str], Outcome, Outcome]:
    """The objects of the sources that it left out are ours, and do not stay."""
    added = [path for one in step.compiles for path in one.products if not os.path.exists(path)]
    before = {path: _time_of(path) for path in step.command.products}
    try:
        for command in step.compiles:
            outcome = yield [word.value for word in command.words]
            if outcome.status:
                return outcome
        return (yield list(step.argv))
    except GeneratorExit:  # it was interrupted, perhaps while it wrote
        added += [path for path, time in before.items() if _time_of(path) != time]
        raise
    finally:
        for path in added:
            _remove(path)


def _time_of(path: str) -> int | None:
    return os.stat(path).st_ctime_ns if os.path.exists(path) else None


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
