"""`symcheck flags`: the flags for building against a framework or Python."""

from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.errors import InputError
from symcheck.frameworks.python import python_flags
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.report.types import Flags
from symcheck.wording import listing


def framework_flags(framework: str | None, options: Options) -> Flags:
    known = [*(kind.module for kind in FRAMEWORKS), "python"]
    if framework is not None and framework not in known:
        raise InputError(f"there are flags for {listing(known)}, not for `{framework}`")
    with open_session(options) as session:
        installed = session.simulator.frameworks
        if framework is None and len(installed) > 1:
            raise InputError(f"{listing(installed)} are both installed: name one")
        framework = framework or next(iter(installed), "python")
        if framework == "python":
            return python_flags(session.target)
        if framework not in installed:
            python = session.target.interpreter.path
            raise InputError(f"{framework} is not installed for {python}")
        return installed[framework].flags()
