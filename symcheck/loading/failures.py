"""The ways in which a load goes wrong. `message` is always the loader's own text."""

import enum
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from symcheck.formats.header import Header
from symcheck.formats.image import Import
from symcheck.loading.objects import Loaded, Route, SearchStep
from symcheck.report.types import Verdict


class NotFound(NamedTuple):
    message: str
    name: str
    consumer: Loaded | None
    trail: tuple[SearchStep, ...]
    # A file of that name that was passed over as another machine's.
    foreign: tuple[str, Header] | None = None
    reason: str = ""  # the end of the message
    verdict: Verdict = "fails"


class Refusal(enum.Enum):
    OTHER_FORMAT = enum.auto()
    BAD_HEADER = enum.auto()
    OTHER_PLATFORM = enum.auto()
    NOT_A_LIBRARY = enum.auto()
    MISALIGNED = enum.auto()
    TRUNCATED = enum.auto()
    DAMAGED = enum.auto()
    NO_DLOPEN = enum.auto()
    EXECUTABLE_STACK = enum.auto()
    CPU_LEVEL = enum.auto()
    NO_EXECUTION = enum.auto()  # its file system is mounted so
    RELOCATION = enum.auto()
    TOO_NEW = enum.auto()  # its format is of a later release of the system
    UNSIGNED = enum.auto()
    BAD_SIGNATURE = enum.auto()
    REPEATED = enum.auto()  # it has a search path or a library twice
    LOST_VARIABLES = enum.auto()  # its segments have no room for them
    STRAY_VERSION = enum.auto()  # it requires versions of a file that is not loaded


class Refused(NamedTuple):
    """A file that the loader will not take, or dies of. A death by signal leaves no message."""

    message: str | None
    reason: Refusal
    path: str
    header: Header
    consumer: Loaded | None = None
    route: Route | None = None
    detail: str = ""
    verdict: Verdict = "fails"


class MissingVersion(NamedTuple):
    message: str
    consumer: Loaded
    provider: Loaded
    version: str
    verdict: Verdict = "fails"


class Unresolved(NamedTuple):
    message: str
    consumer: Loaded
    symbol: Import
    verdict: Verdict = "fails"

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def is_bound(self) -> bool:
        """Whether it names where it has to come from, so that no further library would help."""
        return bool(self.symbol.version or self.symbol.library)


class MissingFunction(NamedTuple):
    """A library has loaded, but lacks a function that the program then asks it for."""

    message: str
    consumer: Loaded  # the library
    symbol: Import
    verdict: Verdict = "fails"

    @property
    def name(self) -> str:
        return self.symbol.name


class StaticTls(NamedTuple):
    message: str | None
    consumer: Loaded  # whose thread-local block it is
    room: int
    size: int = 0  # 0 if it has no block: only one side takes the variable for thread-local
    alignment: int = 0
    verdict: Verdict = "fails"


Failure = NotFound | Refused | MissingVersion | Unresolved | MissingFunction | StaticTls


def failure_key(failure: Failure) -> Hashable:
    """Return a key that is the same when the failure is met in another load."""
    if isinstance(failure, NotFound):
        return "not found", failure.name
    if isinstance(failure, Refused):
        return failure.reason, failure.header.identity
    consumer = failure.consumer.image.header.identity
    if isinstance(failure, Unresolved | MissingFunction):
        return consumer, failure.name, failure.symbol.version
    return consumer, failure.version if isinstance(failure, MissingVersion) else None


def names_of(failures: Iterable[Failure]) -> list[str]:
    return [
        failure.name for failure in failures if isinstance(failure, Unresolved | MissingFunction)
    ]
