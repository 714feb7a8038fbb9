"""Ends every process of a build that has been interrupted."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from symcheck.host.signals import blocking_signals

# How long each signal gets. The first lets a script's `trap`, make and the compilers clean up.
_GRACE_SECONDS = (5, 2, 2)


def end_session(leader: subprocess.Popen[bytes], interruption: int) -> None:
    """Send the signal that interrupted symcheck, then SIGTERM, then SIGKILL."""
    with blocking_signals():
        numbers = (interruption, signal.SIGTERM, signal.SIGKILL)
        for number, grace in zip(numbers, _GRACE_SECONDS, strict=True):
            deadline = time.monotonic() + grace
            _signal_all(leader.pid, number)
            while _members(leader.pid) and time.monotonic() < deadline:
                time.sleep(0.01)
                if number == signal.SIGKILL:  # a gentler one would hit the commands of a `trap`
                    _signal_all(leader.pid, number)
        leader.poll()


def _signal_all(session: int, number: int) -> None:
    # Parents first, so that a shell does not go on to its next command when its child dies.
    for process in sorted(_members(session), key=lambda one: (one != session, one)):
        with suppress(OSError):
            os.kill(process, number)


def _members(session: int) -> set[int]:
    found = set()
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # state, parent, group, session, ...
            if fields and fields[0] != b"Z" and int(fields[3]) == session:
                found.add(int(name))
    return found
