"""The ways in which a load goes wrong. `message` is always the loader's own text."""

import enum
from typing import NamedTuple

from symcheck.formats.elf.header import Header
from symcheck.formats.elf.symbols import Reference
from symcheck.loading.objects import Loaded, Route, SearchStep
from symcheck.report import Verdict


class NotFound(NamedTuple):
    message: str
    name: str
    consumer: Loaded | None
    trail: tuple[SearchStep, ...]
    # A file of that name that was passed over as another machine's.
    foreign: tuple[str, Header] | None = None
    verdict: Verdict = "fails"


class Refusal(enum.Enum):
    NOT_ELF = enum.auto()
    BAD_HEADER = enum.auto()
    OTHER_PLATFORM = enum.auto()
    NOT_A_LIBRARY = enum.auto()
    MISALIGNED = enum.auto()
    TRUNCATED = enum.auto()
    DAMAGED = enum.auto()
    NO_DLOPEN = enum.auto()
    EXECUTABLE_STACK = enum.auto()
    CPU_LEVEL = enum.auto()
    RELOCATION = enum.auto()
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
    owner: Loaded
    provider: Loaded
    version: str
    verdict: Verdict = "fails"


class Unresolved(NamedTuple):
    message: str
    owner: Loaded
    reference: Reference
    verdict: Verdict = "fails"


class StaticTls(NamedTuple):
    message: str | None
    owner: Loaded  # whose thread-local block it is
    room: int
    verdict: Verdict = "fails"


Failure = NotFound | Refused | MissingVersion | Unresolved | StaticTls
