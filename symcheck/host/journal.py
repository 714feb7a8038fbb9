"""Notes each question that a check asks of this machine, so that they can all be asked again."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TypeVar

from symcheck.errors import InputError

Answer = TypeVar("Answer")
Question = tuple[str, str]  # a function's name, and the path that it was given


class Journal:
    def __init__(self) -> None:
        self.answers: dict[Question, object] = {}
        self.is_whole = True  # whether the same answers are sure to lead to the same report
        self._aside: list[tuple[Question, object]] = []
        self._distinct: dict[object, object] = {}

    def note(self, question: Question, answer: object) -> None:
        if isinstance(answer, tuple):  # a program can list one folder under any number of names
            answer = self._distinct.setdefault(answer, answer)
        if self.answers.setdefault(question, answer) != answer:
            self.is_whole = False

    def note_all(self, answers: Mapping[Question, object]) -> None:
        for question in answers.keys() & self.answers.keys():
            self.is_whole &= answers[question] == self.answers[question]
        self.answers.update(answers)

    def set_aside(self, questions: Iterable[Question]) -> None:
        """Leave the questions out until `take_back`, unless they are asked again."""
        self._aside += [(question, self.answers.pop(question)) for question in questions]

    def take_back(self) -> None:
        # They come first, as they are the likeliest to show that an entry is stale.
        later, self.answers = self.answers, {}
        for question, answer in self._aside:
            self.note(question, answer)
        self.note_all(later)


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
    except InputError:  # the check will report it
        return None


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
        journal.note_all(other.answers)


def _refusal(error: OSError) -> str:
    return f"\0error {error.errno}"
