"""Temporary files and folders that are removed however the run ends."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from symcheck.errors import InputError
from symcheck.host.journal import spoil
from symcheck.host.signals import unwinding_on_signals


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
