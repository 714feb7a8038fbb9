"""Ends a build that has been interrupted."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from symcheck.host.signals import blocking_signals

_GRACE_SECONDS = 2


def end_session(leader: subprocess.Popen[bytes], number: int, clean_up: Callable[[], None]) -> None:
    """Pass the signal to every process of the build, and end those that it leaves behind.

    `clean_up` is called once no compiler writes any more. The build's own command may take as long
    as it needs, as for a `trap`, unless a second signal comes. Jobs under `nohup` go on.
    """
    try:
        with blocking_signals():
            compilers = set(filter(_is_compiler, _members(leader.pid)))
            # Parents first, so that a shell does not go on to its next command when a child dies.
            _send(sorted(_members(leader.pid), key=lambda one: (one != leader.pid, one)), number)
            _kill_after_grace(lambda: compilers & _members(leader.pid))
            clean_up()
        leader.wait()
    finally:
        with blocking_signals():

            def left() -> set[int]:
                return {
                    one for one in _members(leader.pid) if one == leader.pid or not _is_nohup(one)
                }

            _send(left(), signal.SIGTERM)
            _kill_after_grace(left)
            leader.poll()


def _kill_after_grace(living: Callable[[], set[int]]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while (processes := living()) and time.monotonic() < deadline + _GRACE_SECONDS:
        _send(processes if time.monotonic() > deadline else (), signal.SIGKILL)
        time.sleep(0.01)


def _send(processes: Iterable[int], number: int) -> None:
    for process in processes:
        with suppress(OSError):
            os.kill(process, number)


def _is_compiler(process: int) -> bool:
    """Whether `stand_in.py` has started it: that keeps LD_PRELOAD, and drops our variables."""
    variables = _read_proc_file(process, "environ")
    return b"LD_PRELOAD=" in variables and b"SYMCHECK_WATCH_" not in variables


def _is_nohup(process: int) -> bool:
    ignored = re.search(rb"SigIgn:\s*(\w+)", _read_proc_file(process, "status"))
    return bool(ignored and int(ignored[1], 16) >> (signal.SIGHUP - 1) & 1)


def _read_proc_file(process: int, name: str) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{process}/{name}").read_bytes()
    return b""


def _members(session: int) -> set[int]:
    found = set()
    for process in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        fields = (
            _read_proc_file(process, "stat").rpartition(b")")[2].split()
        )  # state, parent, group, session
        if fields and fields[0] != b"Z" and int(fields[3]) == session:
            found.add(process)
    return found
