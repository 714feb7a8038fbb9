"""Runs a program in our place: with our streams, and with the signals that are sent to us."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from symcheck.errors import InputError
from symcheck.host.signals import blocking_signals, handling
from symcheck.host.watchdog import watchdog

_RELAYED = (
    *(signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM),
)
_SPREAD_SECONDS = 0.02  # systemd and Slurm signal the processes of a job one by one


def run_relaying(command: Sequence[str], variables: dict[str, str], scratch: str = "") -> int:
    """Run the command, and return its status, which is negative for a signal."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def relay(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        elif not witness.has_received(number):
            child.send_signal(number)

    heeded = [number for number in _RELAYED if signal.getsignal(number) != signal.SIG_IGN]
    try:
        with watchdog(scratch) as guard, closing(_Witness()) as witness, handling(heeded, relay):
            child = subprocess.Popen(command, env=variables, close_fds=False)
            guard(child.pid)
            for number in early:
                child.send_signal(number)
            return child.wait()
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {(error.strerror or '').lower()}") from None


class _Witness:
    """An idle process of our group, which shows whether a signal was sent to the whole group.

    The program then has it already, and would take a second one as an order to skip its clean-up.
    """

    def __init__(self) -> None:
        self._start()

    def has_received(self, number: int) -> bool:
        time.sleep(_SPREAD_SECONDS)
        try:
            status = Path(f"/proc/{self._process.pid}/status").read_text(errors="replace")
        except OSError:
            return False
        pending = re.search(r"ShdPnd:\s*(\w+)", status)
        if not pending or not int(pending[1], 16) >> (number - 1) & 1:
            return False
        self.close()  # the signal stays pending, so the next one takes a new witness
        self._start()
        return True

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _start(self) -> None:
        with blocking_signals(_RELAYED):
            self._process = subprocess.Popen(
                [sys.executable, "-ISc", "open(0).read()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=os.sep,
            )
