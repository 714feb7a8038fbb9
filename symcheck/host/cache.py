"""Keeps values for as long as this machine gives the same answers as when they were made."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from symcheck.errors import DamagedError
from symcheck.host import disk
from symcheck.host.cache_files import Entry, digest
from symcheck.host.journal import Journal, Question, ask_again, recording
from symcheck.host.pickling import Codec, CodecError

T = TypeVar("T")
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ANSWERS = Codec(modules=(disk.__name__,))


class Cache:
    """The entries for one set of options. Any fault of the cache counts as a miss.

    An entry holds all the questions that the check has asked so far, and their answers.
    """

    def __init__(self, folder: str, key: object, journal: Journal) -> None:
        self._folder, self._journal = folder, journal
        self._asked: dict[Question, object] = {}
        with recording(is_wanted=False):
            self._key = digest((key, _user_and_environment(), _own_code_stamps()))

    def recall(self, key: object, codec: Codec) -> Any:
        """Return the stored value, or None if it is absent, damaged or out of date."""
        if not (parts := self._entry(key).read()):
            return None
        with suppress(CodecError, OSError, DamagedError):  # a file may change as it is read
            answers: dict[Question, object] = _ANSWERS.decode(parts[0])
            with recording(is_wanted=False):  # a stale entry's questions are not the check's
                is_fresh = all(self._ask(one) == answer for one, answer in answers.items())
            if is_fresh:
                value = codec.decode(parts[1])
                self._journal.note_all(answers)
                return value
        return None

    def keep(self, key: object, codec: Codec, value: object) -> None:
        """Store a value, unless it rests on something that cannot be asked again."""
        if self._journal.is_whole:
            with suppress(CodecError):
                parts = _ANSWERS.encode(self._journal.answers), codec.encode(value)
                self._entry(key).write(parts)

    def _entry(self, key: object) -> Entry:
        return Entry(self._folder, digest((self._key, key)))

    def _ask(self, question: Question) -> object:
        if question not in self._asked:
            self._asked[question] = ask_again(*question)
        return self._asked[question]


class PartialCache:
    """Keeps the work on one file or script that does not depend on its content.

    That work outlives an edit or a rebuild. Whatever was taken from the subject before `start`
    must be in the keys. Once the subject has been read again, nothing is stored until the next.
    """

    def __init__(self, cache: Cache, journal: Journal, subject: str) -> None:
        self._cache, self._journal, self._subject = cache, journal, subject
        self.recall = cache.recall

    def start(self) -> None:
        self._journal.set_aside(self._stamps())

    def keep(self, key: object, codec: Codec, value: object) -> None:
        if not self._stamps():
            self._cache.keep(key, codec, value)

    def through(self, key: object, codec: Codec, make: Callable[[], T]) -> T:
        """Return the stored value for the key, or else make and store it."""
        value: T | None = self.recall(key, codec)
        if value is None:
            self.keep(key, codec, value := make())
        return value

    def _stamps(self) -> list[Question]:
        """Return the journal's questions about the subject's content, under any of its names."""
        with recording(is_wanted=False):
            stamp = ask_again("stamp", self._subject)
        answers = self._journal.answers.items() if isinstance(stamp, disk.Stamp) else ()
        return [question for question, answer in answers if answer == stamp]


def _user_and_environment() -> object:
    assert sys.platform != "win32"
    return os.geteuid(), os.getegid(), os.getgroups(), os.uname(), dict(os.environ)


def _own_code_stamps() -> list[object]:
    """Return stamps that change when symcheck or a package beside it changes."""
    paths = [folder for folder in sys.path if folder.endswith("-packages")]
    for parent, folders, names in os.walk(_PACKAGE):
        folders[:] = (name for name in folders if name != "__pycache__")
        paths += (f"{parent}/{name}" for name in names)
    return [sys.version, sys.path, *((path, ask_again("stamp", path)) for path in paths)]
