"""Keeps plain data for as long as this machine gives the same answers as when it was made.

An entry holds a journal's questions but not its answers. These go only into its seal, along with
the key and the data, so one comparison finds out a stale, a damaged and a misplaced entry alike.
"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from platformdirs import user_cache_dir

from symcheck.host.journal import Journal, ask_again

MAX_BYTES, MAX_ENTRIES = 64 << 20, 500
_MAX_ENTRY = MAX_BYTES // 4
_WRITABLE_BY_OTHERS = 0o022
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def cache_folder() -> str | None:
    """None for a user who has no home."""
    with suppress(RuntimeError):
        if os.path.isabs(folder := user_cache_dir("symcheck")):
            return os.path.join(folder, "reports")
    return None


class Entry:
    """A fault of the cache is never an error: the check is then made as if there were none."""

    def __init__(self, folder: str, key: object) -> None:
        self._name = _digest((key, _who_asks(), _own_code()))
        self._folder = folder
        self._path = os.path.join(self._folder, f"{self._name}.json")

    def read(self) -> Any:
        """None unless it is there, and still holds."""
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            with open(os.open(self._path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                if not is_ours(os.fstat(file.fileno())):
                    return None
                entry = json.loads(file.read(_MAX_ENTRY) or b"")
            answers = [ask_again(name, path) for name, path in entry["questions"]]
            if entry["seal"] == self._seal(answers, entry["data"]):
                with suppress(OSError):
                    os.utime(self._path)  # so that it is the last to go
                return entry["data"]
        return None

    def write(self, journal: Journal, data: object) -> None:
        seal = self._seal(journal.answers.values(), data)
        text = json.dumps({"seal": seal, "data": data, "questions": list(journal.answers)})
        if len(text) > _MAX_ENTRY:
            return
        partial = f"{self._path}.{os.urandom(6).hex()}"
        with suppress(OSError):
            make_private_folder(self._folder)
            try:
                with open(
                    os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w"
                ) as file:
                    file.write(text)
                os.replace(partial, self._path)
            except OSError:
                os.unlink(partial)
            _trim(self._folder)

    def _seal(self, answers: Iterable[object], data: object) -> str:
        return _digest((self._name, list(answers), data))


def _digest(value: object) -> str:
    return blake2b(json.dumps(value, default=sorted).encode(), digest_size=20).hexdigest()


def _who_asks() -> object:
    assert sys.platform != "win32"
    return os.geteuid(), os.getegid(), os.getgroups(), os.uname(), dict(os.environ)


def _own_code() -> list[object]:
    """An install or an upgrade changes a folder on the import path. Our own files may be edited."""
    own = [
        f"{parent}/{name}"
        for parent, _, names in os.walk(_PACKAGE)
        if not parent.endswith("__pycache__")
        for name in names
    ]
    sites = [folder for folder in sys.path if folder.endswith("-packages")]
    return [sys.version, *((path, ask_again("stamp", path)) for path in (*own, *sites))]


def is_ours(status: os.stat_result) -> bool:
    """Whoever can write an entry can seal it too."""
    assert sys.platform != "win32"
    return status.st_uid == os.geteuid() and not status.st_mode & _WRITABLE_BY_OTHERS


def make_private_folder(folder: str) -> None:
    """Under `sudo` the home may be another user's, who would be left with folders of root's."""
    nearest = folder
    while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
        nearest = os.path.dirname(nearest)
    status = os.stat(nearest)
    is_for_all = nearest != folder and status.st_mode & 0o002  # as /tmp is
    if status.st_uid != os.geteuid() and not is_for_all:
        raise PermissionError(nearest)
    os.makedirs(folder, 0o700, exist_ok=True)


def _trim(folder: str) -> None:
    """Those that were used last stay."""
    with os.scandir(folder) as found:
        entries = [(entry.stat(follow_symlinks=False), entry.path) for entry in found]
    entries.sort(key=lambda entry: -entry[0].st_mtime_ns)
    room = MAX_BYTES
    for number, (status, path) in enumerate(entries):
        room -= status.st_size
        if room < 0 or number >= MAX_ENTRIES:
            os.unlink(path)
