"""Lets `finally` blocks run when the process is told to end."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

_ENDINGS = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """By default these end the process on the spot. A caller's own handlers are left alone."""
    with _handling(_ENDINGS, _leave, instead_of=(signal.SIG_DFL,)):
        yield


@contextmanager
def holding_signals() -> Iterator[list[int]]:
    """The same, but only after the block, which sees those that have come, Ctrl-C too.

    An exception could strike between the start of a child and the `try` that ends it.
    """
    received: list[int] = []
    numbers, usual = (*_ENDINGS, signal.SIGINT), (_leave, signal.default_int_handler)
    with unwinding_on_signals():
        try:
            with _handling(numbers, lambda number, _: received.append(number), instead_of=usual):
                yield received
        finally:
            if received:
                signal.raise_signal(received[0])


@contextmanager
def _handling(
    numbers: Sequence[int], handler: Callable[[int, object], None], instead_of: Sequence[object]
) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in numbers if is_main and signal.getsignal(n) in instead_of]
    earlier = {number: signal.signal(number, handler) for number in taken}
    try:
        yield
    finally:
        for number, former in earlier.items():
            signal.signal(number, former)


def _leave(number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + number)
