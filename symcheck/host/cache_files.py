"""The cache's folder and its files: their format, who may write them, and how many stay."""

import json
import os
import re
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b, shake_256

from platformdirs import user_cache_dir

from symcheck.host.own_libraries import own_zlib

MAX_BYTES, MAX_ENTRIES = 64 << 20, 500
_MAX_ENTRY = MAX_BYTES // 4
_WRITABLE_BY_OTHERS = 0o022
_ENTRY_NAME, _ENTRY_START = r"[0-9a-f]{40}\.json(\.[0-9a-f]{12})?", b'{"seal": "'


def cache_folder(kind: str = "reports") -> str | None:
    """Return the folder of one of the caches, or None for a user who has no home."""
    with suppress(RuntimeError):
        if os.path.isabs(folder := user_cache_dir("symcheck")):
            return os.path.join(folder, kind)
    return None


class Entry:
    """A file with some strings of bytes, which only a holder of its key can read or forge.

    Any text that a program handles may be a password, and may end up in an entry. So each part is
    encrypted with SHAKE-256 of the key and the seal, which is a keyed digest of all the parts.
    """

    def __init__(self, folder: str, key: str) -> None:
        self._folder, self._key = folder, key.encode()
        self.path = os.path.join(folder, f"{digest(key)}.json")

    def read(self) -> list[bytes] | None:
        """Return the parts, or None if the entry is absent or damaged."""
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError, ImportError):
            with open(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                if not is_ours(os.fstat(file.fileno())):
                    return None
                entry = json.loads(file.read(_MAX_ENTRY) or b"")
            packed = self._crypted(entry["seal"], map(bytes.fromhex, entry["parts"]))
            if entry["seal"] == self._seal(packed):
                with suppress(OSError):
                    os.utime(self.path)  # so that it is the last to go
                return list(map(own_zlib().decompress, packed))
        return None

    def write(self, parts: Iterable[bytes]) -> None:
        """Replace the entry. A failure leaves it as it was, and is no error."""
        with suppress(OSError, ImportError):
            seal = self._seal(packed := [own_zlib().compress(part, 1) for part in parts])
            text = json.dumps(
                {"seal": seal, "parts": [p.hex() for p in self._crypted(seal, packed)]}
            )
            if len(text) > _MAX_ENTRY:
                return
            make_private_folder(self._folder)
            partial = f"{self.path}.{os.urandom(6).hex()}"
            try:
                with open(
                    os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w"
                ) as file:
                    file.write(text)
                os.replace(partial, self.path)
            except OSError:
                os.unlink(partial)
            _trim(self._folder)

    def _seal(self, parts: list[bytes]) -> str:
        digests = b"".join(blake2b(part).digest() for part in parts)
        return blake2b(digests, key=self._key, digest_size=20).hexdigest()

    def _crypted(self, seal: str, parts: Iterable[bytes]) -> list[bytes]:
        """Encrypt the parts, or decrypt them, which is the same."""
        done = []
        for number, part in enumerate(parts):
            stream = shake_256(self._key + f"{seal}{number}".encode()).digest(len(part))
            done.append((int.from_bytes(part) ^ int.from_bytes(stream)).to_bytes(len(part)))
        return done


def digest(value: object) -> str:
    return blake2b(json.dumps(value, default=sorted).encode(), digest_size=20).hexdigest()


def is_ours(status: os.stat_result) -> bool:
    """Whether only this user can write the file. Any writer could forge an entry."""
    assert sys.platform != "win32"
    return status.st_uid == os.geteuid() and not status.st_mode & _WRITABLE_BY_OTHERS


def make_private_folder(folder: str) -> None:
    """Create a private folder, unless it would be in another user's home, as under `sudo`."""
    nearest = folder
    while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
        nearest = os.path.dirname(nearest)
    status = os.stat(nearest)
    is_for_all = nearest != folder and status.st_mode & 0o002  # as /tmp is
    if status.st_uid != os.geteuid() and not is_for_all:
        raise PermissionError(nearest)
    os.makedirs(folder, 0o700, exist_ok=True)


def _trim(folder: str) -> None:
    """Delete the least recently used entries. The folder may be a link to one with other files."""
    with os.scandir(folder) as found:
        named = (entry for entry in found if re.fullmatch(_ENTRY_NAME, entry.name))
        entries = [(entry.stat(follow_symlinks=False), entry.path) for entry in named]
    entries.sort(key=lambda entry: -entry[0].st_mtime_ns)
    room = MAX_BYTES
    for number, (status, path) in enumerate(entries):
        room -= status.st_size
        if (room < 0 or number >= MAX_ENTRIES) and _is_entry(path, status):
            os.unlink(path)


def _is_entry(path: str, status: os.stat_result) -> bool:
    if not (stat.S_ISREG(status.st_mode) and is_ours(status)):
        return False
    with open(path, "rb") as file:
        return file.read(len(_ENTRY_START)) == _ENTRY_START
