"""Ends every process of a build."""

import os
import signal
import subprocess
import time
from contextlib import suppress

_GRACE_SECONDS = 3
_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def end_session(leader: subprocess.Popen[bytes]) -> None:
    """Politely at first: make and the compilers then delete what they were writing."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTIONS)
    try:
        for number in (signal.SIGTERM, signal.SIGKILL):
            deadline, told = time.monotonic() + _GRACE_SECONDS, set[int]()
            while (members := _members(leader.pid)) and time.monotonic() < deadline:
                for process in members - told:
                    with suppress(OSError):
                        os.kill(process, number)
                told |= members
                time.sleep(0.01)
        leader.poll()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _members(session: int) -> set[int]:
    found = set()
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # state, parent, group, session, ...
            if fields and fields[0] != b"Z" and int(fields[3]) == session:
                found.add(int(name))
    return found
