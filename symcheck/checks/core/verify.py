"""`--verify`: the one place where a checked file is run."""

import os
import posixpath
import signal
from typing import NamedTuple

from symcheck.checks.core import verify_child
from symcheck.context.session import Session
from symcheck.host.children import run_confined
from symcheck.host.files import FileTree
from symcheck.host.paths import native, ours
from symcheck.host.scratch import scratch_folder
from symcheck.judging.real_loads import with_verification
from symcheck.packages.entry_points import entry_points, module_name
from symcheck.packages.wheel_tree import WheelTree
from symcheck.programs.history import Event, Fate, History
from symcheck.programs.steps import FindModule, LookUp, OpenLibrary
from symcheck.report.examined import LoadError
from symcheck.report.types import Result
from symcheck.simulation.attempt import Attempt
from symcheck.targets.target import Target

TIME_LIMIT = 120
_MAX_ANSWER = 1 << 16


class _Real(NamedTuple):
    """How a real load has ended."""

    error: LoadError | None = None
    output: str = ""  # as a log would have it


def verified_file(session: Session, attempt: Attempt, result: Result) -> Result:
    """Really load the file in a child process, and add the outcome to the result."""
    real = _really_load(session, str(result.path), attempt, result)
    is_suppressed = attempt.failures and all(f.severity == "note" for f in result.findings)
    return with_verification(result, *real, is_suppressed=bool(is_suppressed))


def verified_imports(
    session: Session, result: Result, history: History, module: str = ""
) -> Result:
    """Really make the loads that a script is sure to make, or import `module`, and record that."""
    target = session.target
    steps = [word for name in (*result.imports, module) if name for word in (name, "", "")]
    for event in () if module else history.events:
        if event.fate in (Fate.DONE, Fate.FATAL) and event.context.is_certain:
            steps += _child_arguments_for(target, event)
    real = _run_child(target, ["", "", "steps", "", *steps], dict(history.start.variables))
    return with_verification(result, *real)


def _child_arguments_for(target: Target, event: Event) -> tuple[str, ...]:
    """Return the three arguments that make `verify_child.take_step` repeat this load."""
    step = event.step.library if isinstance(event.step, LookUp) else event.step
    if isinstance(step, FindModule):
        return step.name, os.pathsep.join(map(native, step.path)), ""
    if not isinstance(step, OpenLibrary) or not (step.module or event.context.is_own):
        return ()
    mode = str(step.mode) if event.context.is_own else ""
    if isinstance(event.step, LookUp):
        return "", step.name, f"{mode} {event.step.function}"
    if step.module:
        return target.module_at(step.name), target.package_of(step.name)[0], mode
    return "", step.name, mode


def _really_load(session: Session, path: str, attempt: Attempt, result: Result) -> _Real:
    target, root = session.target, attempt.load.root
    folder, package = target.package_of(path)
    name = module_name(target.tree.absolute(path))
    is_package = posixpath.basename(path).startswith("__init__.")
    dotted = package if is_package else ".".join(filter(None, (package, name)))
    how = "library"
    if (result.loader_error or "").startswith("No module named"):
        how = "import"
    elif attempt.verdict == "loads" and result.verdict == "fails":
        how = "module"
    elif root and entry_points(root.image) and result.verdict == "loads":
        how = "module" if any(name in entry for entry in entry_points(root.image)) else how
    site, tree = target.import_path.site_packages[0], target.tree
    on_disk = tree.on_disk if isinstance(tree, WheelTree) else tree.absolute
    arguments = [on_disk(path), dotted or name, how, on_disk(folder) if package else ""]
    variables = dict(target.variables)
    if on_disk(site) != site:  # wheels are laid out in a copy of it, which has to come first
        searched = filter(None, (native(on_disk(site)), variables.get("PYTHONPATH")))
        variables["PYTHONPATH"] = os.pathsep.join(searched)
    program = attempt.scenario.program
    if program and attempt.load.verdict == "loads" and attempt.step and attempt.step.module:
        arguments[2] = "module"
    arguments += attempt.scenario.imports
    arguments += [program.module] if program and result.verdict == "loads" else []
    real = _run_child(target, arguments, variables)
    if real.error and (message := real.error.message):
        return real._replace(
            error=real.error._replace(message=message.replace(on_disk(site), site))
        )
    return real


def _run_child(target: Target, arguments: list[str], variables: dict[str, str]) -> _Real:
    with open(verify_child.__file__, encoding="utf-8") as source:
        script = source.read()
    with scratch_folder() as folder:
        command = [native(target.interpreter.path), "-B", "-c", script, f"{folder}/answer"]
        with open(f"{folder}/said", "w+b") as complaints:
            command += map(native, arguments)
            status = run_confined(command, variables, target.tree.start, complaints, TIME_LIMIT)
            complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - _MAX_ANSWER))
            said = os.fsdecode(complaints.read()).strip()
        answer = os.fsdecode(FileTree("/").read_bytes(ours(f"{folder}/answer"), _MAX_ANSWER))
    if status is None:
        return _Real(LoadError(f"no answer in {TIME_LIMIT} seconds", is_certain=False))
    if answer:
        kind, _, error = answer.partition(": ")
        return _Real() if answer == "loads" else _Real(LoadError(error), f"{kind}: {error}")
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    last_words = f"{said}\n{ending} (core dumped)" if status < 0 else said
    # Only a process that ends itself has said why; advice may follow the reason.
    lines = said.splitlines() if status >= 0 or -status == signal.SIGABRT else []
    reasons = [line for line in lines[-3:] if "error" in line.lower()] or lines
    return _Real(LoadError(reasons[-1] if reasons else ending, is_crash=True), last_words)
