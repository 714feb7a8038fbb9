"""Lets `finally` blocks run when the process is told to end."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

_ENDINGS = (
    (signal.SIGTERM,)
    if sys.platform == "win32"
    else (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
)
INTERRUPTIONS = (*_ENDINGS, signal.SIGINT)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Turn SIGTERM and the like into SystemExit, unless the caller has its own handlers."""
    with handling(_handled_by(_ENDINGS, signal.SIG_DFL), _exit_for_signal):
        yield


@contextmanager
def holding_signals() -> Iterator[list[int]]:
    """Defer Ctrl-C and the terminating signals to the end of the block, and yield those that came.

    An exception could otherwise strike between the start of a child and the `try` that ends it.
    """
    received: list[int] = []
    with unwinding_on_signals():
        held = _handled_by(INTERRUPTIONS, _exit_for_signal, signal.default_int_handler)
        try:
            with handling(held, lambda number, _: received.append(number)):
                yield received
        finally:
            if received:
                signal.raise_signal(received[0])


@contextmanager
def blocking_signals(numbers: Sequence[int] = INTERRUPTIONS) -> Iterator[None]:
    """Keep the signals pending during the block. A child that starts in it inherits that."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def handling(numbers: Sequence[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, former in earlier.items():
            signal.signal(number, former)


def _handled_by(numbers: Sequence[int], *handlers: object) -> list[int]:
    """Return the signals that have one of these handlers, or none outside the main thread."""
    is_main = threading.current_thread() is threading.main_thread()
    return [number for number in numbers if is_main and signal.getsignal(number) in handlers]


def _exit_for_signal(number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + number)
