"""Temporary folders that are removed however the run ends."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from symcheck.errors import InputError
from symcheck.host.journal import mark_uncacheable
from symcheck.host.signals import holding_signals, unwinding_on_signals


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Yield a private folder under TMPDIR, as a native path."""
    mark_uncacheable()
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(temporary_folder("symcheck-"))
        except OSError as error:
            raise InputError(f"cannot make a temporary folder: {error.strerror}") from None
        yield folder


@contextmanager
def temporary_folder(prefix: str, parent: str | None = None) -> Iterator[str]:
    """Yield a new private folder. Signals wait while it is being made or removed.

    `tempfile` is not safe against an exception from a signal handler: it could leave the file
    with which it tests TMPDIR, or half of the folder.
    """
    folder = None
    with unwinding_on_signals():
        try:
            with holding_signals():
                folder = tempfile.TemporaryDirectory(
                    prefix=prefix, dir=parent, ignore_cleanup_errors=True
                )
            yield folder.name
        finally:
            # If a signal comes before the hold begins, the folder's finalizer removes it at exit.
            with holding_signals():
                if folder:
                    folder.cleanup()
