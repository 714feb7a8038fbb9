"""Temporary files and folders that are removed however the run ends."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from symcheck.errors import InputError
from symcheck.host.journal import spoil

_ENDINGS = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def scratch_folder() -> Iterator[str]:
    """In this machine's spelling."""
    spoil()
    with unwinding_on_signals():
        try:
            folder = tempfile.TemporaryDirectory(prefix="symcheck-", ignore_cleanup_errors=True)
        except OSError as error:
            raise InputError(f"cannot make a temporary folder: {error.strerror}") from None
        with folder as path:
            yield path


def copy_into_place(source: str, destination: str, *, like: str) -> None:
    """All at once, and as a new file: hard links to the old one keep its bytes."""
    beside = os.path.dirname(destination) or "."
    with unwinding_on_signals(), tempfile.TemporaryDirectory(prefix=".", dir=beside) as folder:
        with open(source, "rb") as old, open(f"{folder}/new", "wb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())
        shutil.copymode(like, new.name)
        os.replace(new.name, destination)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """By default these end the process on the spot. A caller's own handlers are left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDINGS if is_main and signal.getsignal(n) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _leave(number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + number)
