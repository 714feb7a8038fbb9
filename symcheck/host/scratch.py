"""A private temporary folder that is removed however the run ends."""

import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from symcheck.errors import InputError

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def scratch_folder() -> Iterator[str]:
    with _unwinding_on_signals():
        try:
            folder = tempfile.TemporaryDirectory(prefix="symcheck-")
        except OSError as error:
            raise InputError(f"cannot make a temporary folder: {error.strerror}") from None
        with folder as path:
            yield path


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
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
