"""Notes each question that a check asks of this machine, so that they can all be asked again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TypeVar

Answer = TypeVar("Answer")
Question = tuple[str, str]  # a function's name, and the path that it was given


class Journal:
    def __init__(self) -> None:
        self.answers: dict[Question, object] = {}
        self.is_whole = True  # whether the same answers are sure to lead to the same report
        self._distinct: dict[object, object] = {}

    def note(self, question: Question, answer: object) -> None:
        if isinstance(answer, tuple):  # a program can list one folder under any number of names
            answer = self._distinct.setdefault(answer, answer)
        if self.answers.setdefault(question, answer) != answer:
            self.is_whole = False


_functions: dict[str, Callable[[str], object]] = {}
_current = ContextVar[Journal | None]("journal", default=None)


def noted(function: Callable[[str], Answer]) -> Callable[[str], Answer]:
    """Record a function's answers in the journal. It must be pure, and return plain data."""
    name = function.__name__
    _functions[name] = function

    @wraps(function)
    def ask(path: str) -> Answer:
        if (journal := _current.get()) is None:
            return function(path)
        try:
            answer = function(path)
        except OSError as error:
            journal.note((name, path), _refusal(error))
            raise
        journal.note((name, path), answer)
        return answer

    return ask


def ask_again(name: str, path: str) -> object:
    """Ask a recorded question again. Raise KeyError for an unknown function."""
    try:
        return _functions[name](path)
    except OSError as error:
        return _refusal(error)


def mark_uncacheable() -> None:
    """Keep this run out of the cache, because it used something that cannot be asked again."""
    if journal := _current.get():
        journal.is_whole = False


@contextmanager
def recording(*, is_wanted: bool = True) -> Iterator[Journal | None]:
    token = _current.set(Journal() if is_wanted else None)
    try:
        yield _current.get()
    finally:
        _current.reset(token)


def is_recording() -> bool:
    return _current.get() is not None


def absorb(other: Journal | None) -> None:
    """Add a worker's journal to the current one."""
    if (journal := _current.get()) and other:
        journal.is_whole &= other.is_whole
        for question, answer in other.answers.items():
            journal.note(question, answer)


def _refusal(error: OSError) -> str:
    return f"\0error {error.errno}"
