"""Runs commands turn by turn, so that a busy spell slows all of them alike."""

import os
import subprocess
import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple


class Command(NamedTuple):
    argv: list
    status: int | None = 0  # the exit status that shows that it did its work; None for any
    before: Callable[[], object] = tuple  # called before each run, and not timed


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of its largest process


def run_once(command):
    command.before()
    start = time.perf_counter()
    child = subprocess.Popen(command.argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    elapsed = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if command.status not in (None, child.returncode):
        raise RuntimeError(f"status {child.returncode} from {command.argv}")
    return Timing(elapsed, usage.ru_maxrss / 1024)


def side_by_side(commands, runs):
    """The median time and the highest peak of each. The first command warms the disk cache."""
    for command in commands if runs > 1 else commands[:1]:
        run_once(command)
    rounds = [[run_once(command) for command in commands] for _ in range(runs)]
    return [
        Timing(median(timing.seconds for timing in own), max(timing.megabytes for timing in own))
        for own in zip(*rounds, strict=True)
    ]
