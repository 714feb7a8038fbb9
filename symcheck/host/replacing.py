"""Replaces a file atomically."""

import os
import shutil

from symcheck.host.scratch import temporary_folder


def copy_into_place(source: str, destination: str, *, like: str) -> None:
    """All at once, and as a new file: hard links to the old one keep its bytes."""
    beside = os.path.dirname(destination) or "."
    with temporary_folder(".symcheck-", beside) as folder:
        with open(source, "rb") as old, open(f"{folder}/new", "wb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())
        shutil.copymode(like, new.name)
        os.replace(new.name, destination)
