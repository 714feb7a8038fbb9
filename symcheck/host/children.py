"""Runs a child that is to leave nothing behind."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from symcheck.host.paths import native
from symcheck.host.signals import unwinding_on_signals


def run_confined(
    command: Sequence[str], variables: Mapping[str, str], cwd: str, errors: IO[bytes], seconds: int
) -> int | None:
    """Its status, or None if it took too long. What it has started ends with it, but on Windows."""
    with unwinding_on_signals():
        child = subprocess.Popen(
            command,
            env=variables,
            cwd=native(cwd) or None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        try:
            return child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            child.wait()
