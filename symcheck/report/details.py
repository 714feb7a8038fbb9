"""Results as symcheck itself holds them: the public fields, and what only its own code reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from symcheck.report.types import Finding, Result, Symbol
from symcheck.wording import SAME_FOR, same_for, short_path

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_MAX_DEMANGLED, _MAX_DEMANGLED_TEXT = 10_000, 8 << 20

Record = TypeVar("Record", bound="DataclassInstance")


class Contrast(NamedTuple):
    """A missing symbol beside the nearest one that exists, and the span in which each differs."""

    needs: str
    provided: str
    needs_span: tuple[int, int]
    provided_span: tuple[int, int]


@dataclass(frozen=True, repr=False)
class DetailedFinding(Finding):
    """With what the text report and the excuses need to know of it."""

    contrasts: tuple[Contrast, ...] = ()
    symbols_are: str = "unresolved"  # completes "3 symbols are ..."
    subject: str | None = None  # the file at fault, as opened
    libraries: tuple[str, ...] = ()  # those that it finds missing, by name, or unfit, by path
    also_in: tuple[str, ...] = ()  # the other files that it is told for

    def shared_with(self, paths: Sequence[str]) -> "DetailedFinding":
        """As it is told for those files too."""
        if not paths:
            return self
        others = tuple(dict.fromkeys((*self.also_in, *paths)))
        notes = (note for note in self.evidence if not note.startswith(SAME_FOR))
        note = same_for([*map(short_path, others)])
        return replace(self, evidence=(*notes, note), also_in=others)

    def to_dict(self) -> dict[str, Any]:
        contrasts = [f"needs {c.needs}, but is provided {c.provided}" for c in self.contrasts]
        return super().to_dict() | {"evidence": [*contrasts, *self.evidence]}


@dataclass(frozen=True, eq=False, repr=False)
class DetailedResult(Result):
    """With what the text report says around its findings."""

    findings: tuple[DetailedFinding, ...] = ()
    imports: tuple[str, ...] = ()  # the modules that `assumes` speaks of
    remark: str = ""  # what follows the verdict, in brackets
    conclusion: str = ""  # what the fixes achieve together
    built_with: tuple[str, ...] = ()  # its project's build systems
    is_echo: bool = False  # another result tells why it fails
    trail: tuple[str, ...] = ()  # how each library was found
    logged: str = ""  # the log's words, if it is judged by them alone
    is_program: bool = False
    to_see: str = ""  # what would show all that was not followed


def detailed_result(plain: Result) -> DetailedResult:
    findings = tuple(recast(DetailedFinding, finding) for finding in plain.findings)
    return recast(DetailedResult, plain, findings=findings)


def recast(kind: type[Record], plain: object, **changes: object) -> Record:
    """A dataclass as another kind. Missing fields get their defaults, and extra ones go."""
    names = (field.name for field in fields(kind) if hasattr(plain, field.name))
    return kind(**{name: getattr(plain, name) for name in names} | changes)


def named_symbols(names: Iterable[str]) -> Iterator[Symbol]:
    """A short name can stand for a megabyte of text, so a long list ends in plain names."""
    room = _MAX_DEMANGLED_TEXT
    for number, name in enumerate(names):
        symbol = Symbol.named(name) if room > 0 and number < _MAX_DEMANGLED else Symbol(name, name)
        room -= len(symbol.demangled)
        yield symbol
