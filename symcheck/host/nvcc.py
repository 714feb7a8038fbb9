"""Asks nvcc what it compiles for."""

import re
import subprocess
from functools import cache

from symcheck.host.journal import mark_uncacheable

_SECONDS = 10


def architectures(program: str) -> tuple[int, ...]:
    """The numbers that may follow `sm_`. Empty if it is absent, or too old to have the option."""
    mark_uncacheable()
    return _asked(program)


@cache
def _asked(program: str) -> tuple[int, ...]:
    try:
        done = subprocess.run(
            [program, "--list-gpu-arch"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ()
    return tuple(sorted(map(int, re.findall(rb"(?m)^compute_(\d{2,3})$", done.stdout))))
