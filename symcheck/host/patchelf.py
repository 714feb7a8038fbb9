"""Finds and runs patchelf."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata

from symcheck.errors import DamagedError, InputError
from symcheck.host.children import run_confined
from symcheck.host.variables import for_child

# Earlier releases write files that `strip` or `llvm-strip` then breaks.
_OLDEST = (0, 19)
_SECONDS = 600


def patchelf(path: str, *options: str) -> None:
    """Edit the file in place. Raise DamagedError with patchelf's message if that fails."""
    folder, name = os.path.split(os.path.abspath(path))
    with tempfile.TemporaryFile(dir=folder) as errors:
        command = [_program(), *options, f"./{name}"]
        status = run_confined(command, _variables(), folder, errors, _SECONDS)
        errors.seek(0)
        message = errors.read(1000).decode(errors="replace").strip().partition("\n")[0]
    if status is None:
        raise DamagedError(f"patchelf took more than {_SECONDS} s")
    if status:
        raise DamagedError(message or f"patchelf ended with status {status}")


@cache
def _program() -> str:
    for program in _candidates():
        if _version_of(program) >= _OLDEST:
            return os.path.abspath(program)
    wanted = ".".join(map(str, _OLDEST))
    raise InputError(f"`repair` needs patchelf {wanted} or newer, beside symcheck or on PATH")


def _candidates() -> Iterator[str]:
    """Yield the wheel's program first, because pipx and `uv tool` do not put it on PATH."""
    with suppress(metadata.PackageNotFoundError):
        files = metadata.files("patchelf") or ()
        yield from (str(file.locate()) for file in files if file.name == "patchelf")
    if on_path := shutil.which("patchelf"):
        yield on_path


def _version_of(program: str) -> tuple[int, ...]:
    try:
        done = subprocess.run([program, "--version"], env=_variables(), capture_output=True)
    except OSError:
        return ()
    return tuple(map(int, re.findall(rb"\d+", done.stdout)))


def _variables() -> dict[str, str]:
    return for_child(os.environ, lambda _: False)
