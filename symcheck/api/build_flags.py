"""`flags`: what to build with."""

from symcheck.api.options import Options, Path, optional_path
from symcheck.api.session import open_session
from symcheck.frameworks import FRAMEWORKS
from symcheck.frameworks.python import python_flags
from symcheck.report import Flags, InputError
from symcheck.report.wording import listing


def flags(framework: str | None = None, python: Path | None = None) -> Flags:
    """The flags for building against the target's `tensorflow`, `torch` or `python`.

    By default, for whichever framework is installed. Nothing is imported to find them.
    """
    return flags_for(framework, Options(python=optional_path(python)))


def flags_for(framework: str | None, options: Options) -> Flags:
    known = [*(kind.module for kind in FRAMEWORKS), "python"]
    if framework is not None and framework not in known:
        raise InputError(f"there are flags for {listing(known)}, not for `{framework}`")
    with open_session(options) as context:
        installed = context.simulator.frameworks
        if framework is None and len(installed) > 1:
            raise InputError(f"{listing(installed)} are both installed: name one")
        framework = framework or next(iter(installed), "python")
        if framework == "python":
            return python_flags(context.environment)
        if framework not in installed:
            python = context.environment.interpreter.path
            raise InputError(f"{framework} is not installed for {python}")
        return installed[framework].flags()
