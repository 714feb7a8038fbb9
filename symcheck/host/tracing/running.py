"""Runs a program with `hook.c` preloaded, and says what the trace misses."""

import fcntl
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, NamedTuple

from symcheck.errors import InputError
from symcheck.host.preloading import original_variables, preloading
from symcheck.host.scratch import scratch_folder
from symcheck.host.tracing.reading import HEADER_SIZE, Trace, read_trace
from symcheck.host.tracing.relaying import run_relaying

MAX_TRACE = 32 << 20
_SOURCE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "hook.c")
_GRACE_SECONDS = 1  # helpers such as multiprocessing's resource tracker end just after the program


class Run(NamedTuple):
    status: int  # negative for a signal
    traces: list[Trace]
    gaps: list[str]  # why the traces are incomplete
    untraced: list[str]  # the programs that it started without our variables, or set-uid


def run_traced(command: Sequence[str]) -> Run:
    """Run the command. If it cannot be traced, run it all the same and give the reason."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder())
            variables = preloading([_SOURCE], folder)
            file = stack.enter_context(_new_trace(f"{folder}/trace"))
        except InputError as error:
            return Run(run_relaying(command, original_variables()), [], [str(error)], [])
        status = run_relaying(command, variables | {"SYMCHECK_TRACE": f"{folder}/trace"}, folder)
        gaps = [] if _all_have_ended(file) else ["a process that it started is still running"]
        used = int.from_bytes(os.pread(file.fileno(), HEADER_SIZE, 0), sys.byteorder)
        traces, started = read_trace(os.pread(file.fileno(), min(used, MAX_TRACE), 0))
    if used > MAX_TRACE:
        gaps.append(f"the trace is cut short at its limit of {MAX_TRACE >> 20} MiB")
    if not traces:
        gaps.append("the program is static or set-uid, or its loader is not glibc's")
    return Run(status, traces, gaps, [*dict.fromkeys(_untraced(started))])


def _new_trace(path: str) -> BinaryIO:
    """Create the trace with all its space, since a full disk would kill a process that maps it."""
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(HEADER_SIZE.to_bytes(HEADER_SIZE, sys.byteorder))
            os.posix_fallocate(file.fileno(), 0, MAX_TRACE)
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"cannot write the trace: {(error.strerror or '').lower()}") from None


def _all_have_ended(trace: BinaryIO) -> bool:
    """Wait briefly for the shared locks that the traced processes hold."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(trace, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.005)
        else:
            return True
    return False


def _untraced(started: list[tuple[str, bool]]) -> Iterator[str]:
    """Yield the started programs that could not write to the trace."""
    for name, kept_variables in started:
        path, mode = shutil.which(name) or name, 0
        with suppress(OSError):
            mode = os.stat(path).st_mode
        is_set_uid = mode & stat.S_ISUID and os.geteuid() != 0
        if is_set_uid or not kept_variables:
            yield path
