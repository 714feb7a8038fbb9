"""The cache of fetched wheels, and of what the index has said."""

import json
import os
import re
import shutil
import time
from contextlib import suppress

from symcheck.host.cache_files import cache_folder, digest, is_ours, make_private_folder

MAX_BYTES = 2_000_000_000
_ANSWER_SECONDS = 3600  # releases come and go, but a wheel never changes
_ENTRY_NAME = r"[0-9a-f]{40}\.(wheel|answer)(\.[0-9a-f]{12})?"


class Downloads:
    """Files by key. `scope` stands for the index, so that one's wheel is never another's."""

    def __init__(self, scope: object, scratch: str) -> None:
        self._scope, self._folder = scope, _own_folder() or scratch

    def answer(self, question: object) -> list[str] | None:
        """Return the stored answer, or None if there is none that is recent."""
        path = self._path(question, "answer")
        with suppress(OSError, ValueError), open(path, "rb") as file:
            is_recent = 0 <= time.time() - os.stat(path).st_mtime < _ANSWER_SECONDS
            if is_recent and isinstance(stored := json.load(file), list):
                return list(map(str, stored))
        return None

    def keep_answer(self, question: object, answer: list[str]) -> None:
        with suppress(OSError), open(self._path(question, "answer"), "w") as file:
            json.dump(answer, file)

    def wheel(self, key: object) -> str | None:
        """Return the path of the stored wheel, and mark it as used."""
        with suppress(OSError):
            os.utime(path := self._path(key, "wheel"))
            return path
        return None

    def keep_wheel(self, key: object, source: str) -> str:
        """Move a wheel into the cache, and return its path there. Raises OSError."""
        path = self._path(key, "wheel")
        os.replace(shutil.move(source, f"{path}.{os.urandom(6).hex()}"), path)
        return path

    def trim(self) -> None:
        """Delete the least recently used files that do not fit."""
        with suppress(OSError), os.scandir(self._folder) as found:
            named = (entry for entry in found if re.fullmatch(_ENTRY_NAME, entry.name))
            entries = [(entry.stat(follow_symlinks=False), entry.path) for entry in named]
            room = MAX_BYTES
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                room -= status.st_size
                is_old = time.time() - status.st_mtime > _ANSWER_SECONDS
                if room < 0 or (is_old and not path.endswith(".wheel")):
                    os.unlink(path)

    def _path(self, key: object, kind: str) -> str:
        return os.path.join(self._folder, f"{digest((self._scope, key))}.{kind}")


def _own_folder() -> str | None:
    """Return the cache's folder if only this user can write to it."""
    if folder := cache_folder("wheels"):
        with suppress(OSError):
            if os.name == "nt":  # it lies in the user's profile
                os.makedirs(folder, exist_ok=True)
                return folder
            make_private_folder(folder)
            return folder if is_ours(os.stat(folder)) and os.access(folder, os.W_OK) else None
    return None


def size_of(folder: str) -> int:
    """Return the bytes in a folder that is being written. A linked file counts once."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
