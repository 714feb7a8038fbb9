"""Asks nvcc what it compiles for."""

import re
import subprocess
from functools import cache

from symcheck.host.journal import mark_uncacheable

_SECONDS = 10


def architectures(program: str) -> tuple[int, ...]:
    """Return the GPU numbers that nvcc takes; none if it is absent or too old to say."""
    mark_uncacheable()
    return _ask_nvcc(program)


@cache
def _ask_nvcc(program: str) -> tuple[int, ...]:
    try:
        command = [program, "--list-gpu-arch"]
        done = subprocess.run(command, input=b"", capture_output=True, timeout=_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ()
    return tuple(sorted(map(int, re.findall(rb"(?m)^compute_(\d{2,3})$", done.stdout))))
