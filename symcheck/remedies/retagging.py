"""The command that gives a wheel other tags."""

import shlex

from symcheck.wording import shell_path


def retag_command(wheel: str, *options: str) -> str:
    """Return `wheel tags` with those options, for the wheel at that path."""
    return f"python -m wheel tags {shlex.join(options)} {shell_path(wheel)}"
