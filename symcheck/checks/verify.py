"""`--verify`: the one place where a checked file is run."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress

from symcheck.checks import verify_child
from symcheck.checks.assumptions import enclosing_package
from symcheck.evidence.session import Session
from symcheck.packages.entry_points import entry_points, module_name
from symcheck.packages.wheel_tree import WheelTree
from symcheck.report import Verdict
from symcheck.report.details import DetailedResult
from symcheck.report.types import Verification
from symcheck.simulation.attempt import Attempt
from symcheck.targets.target import Target

TIME_LIMIT = 120
_MAX_ANSWER = 1 << 16


def verify(session: Session, path: str, attempt: Attempt, result: DetailedResult) -> Verification:
    target, root = session.target, attempt.load.root
    folder, package = enclosing_package(target, path)
    name = module_name(target.tree.absolute(path))
    is_package = os.path.basename(path).startswith("__init__.")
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
        searched = filter(None, (on_disk(site), variables.get("PYTHONPATH")))
        variables["PYTHONPATH"] = ":".join(searched)
    arguments += attempt.scenario.imports
    verdict, error = _run(target, arguments, variables)
    error = error and error.replace(on_disk(site), site)
    return Verification(
        verdict, error, agrees=verdict == result.verdict or "unknown" in (verdict, result.verdict)
    )


def _run(
    target: Target, arguments: list[str], variables: dict[str, str]
) -> tuple[Verdict, str | None]:
    with open(verify_child.__file__, encoding="utf-8") as source:
        script = source.read()
    with tempfile.TemporaryFile() as answers, tempfile.TemporaryFile() as complaints:
        child = subprocess.Popen(
            [target.interpreter.path, "-B", "-c", script, str(answers.fileno()), *arguments],
            env=variables,
            cwd=target.tree.start or None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=complaints,
            pass_fds=[answers.fileno()],
            start_new_session=True,
        )
        try:
            status = child.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            return "unknown", f"no answer in {TIME_LIMIT} seconds"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        answer = os.fsdecode(os.pread(answers.fileno(), _MAX_ANSWER, 0))
        start = max(0, os.fstat(complaints.fileno()).st_size - _MAX_ANSWER)
        said = os.fsdecode(os.pread(complaints.fileno(), _MAX_ANSWER, start)).strip()
    if answer:
        return ("loads", None) if answer == "loads" else ("fails", answer.removeprefix("fails"))
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return "crashes", said.rpartition("\n")[2] or ending
