"""What a cause declares, and what it hands to the engine."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from symcheck.evidence.leads.lead import Suspicion
from symcheck.loading.failures import Failure
from symcheck.logs.kinds import ErrorKind
from symcheck.report import Fix, Severity
from symcheck.report.details import Contrast
from symcheck.simulation.changes import Change


class Stage(Enum):
    """When a cause is asked. Within a stage, causes come in the order of the report, so a rule
    that has to come before another cause's gets an earlier stage.
    """

    # With a `Case`. A failure goes to the first that explains it, so exact evidence comes first.
    OTHER_HOST = auto()  # the file is not for Python to load
    LIBC = auto()  # the wrong C library shows as any other kind of failure
    REFUSAL = auto()  # the loader names its objection
    ROOM = auto()  # nothing is wrong with the file, but the process has no room for it
    DAMAGE = auto()  # any other refusal
    LIBRARY_ELSEWHERE = auto()  # a missing library is on the machine, or is another build's
    LIBRARY_ABSENT = auto()
    RUNTIME = auto()  # versions of the C and C++ runtimes
    VARIABLES = auto()  # the loader's variables have put a copy in the way
    PYTHON_BUILD = auto()  # the symbol's name tells how its Python was configured
    PYTHON_VERSION = auto()
    FRAMEWORK = auto()  # and the toolchain: providers that need no search
    LOADED_LIBRARY = auto()  # a library in scope should have had the symbol
    UNLINKED_LIBRARY = auto()  # some other library on the machine has it
    ARCHIVED_TWIN = auto()  # an archive of the project has it, but in the other string ABI
    PROJECT_OBJECT = auto()  # an object or archive of the project has it
    NEAR_MISS = auto()  # a source, or a symbol that is much like it
    LIKELY_PROVIDER = auto()  # a loaded library has its kin
    NAME = auto()  # only its name tells anything
    NO_CAUSE = auto()

    # With (Target, FindModule), for an import that finds nothing. The first to explain it wins.
    MODULE_HIDDEN = auto()
    MODULE_ELSEWHERE = auto()  # its file is for another Python or machine
    MODULE_ABSENT = auto()

    # These are asked whether or not anything fails, and all that they yield is kept.
    FILE = auto()  # (Case)
    OPENED_LATER = auto()  # (Case, name), for each library that it will open, and not find
    MEMBER_LOAD = auto()  # (WheelCase, path, Attempt), for each member that is opened on its own
    MEMBER = auto()  # (WheelCase, member)
    WHEEL = auto()  # (WheelCase, its members' results, its verdict)
    RELEASE = auto()  # (ReleaseCase, each of its wheels), for several wheels or `--since`
    SHARED_FILE = auto()  # (Target, path), for an installed file that has several owners
    LOST_FILE = auto()  # (Target, Distribution, path), for a listed one that no import needs
    ENVIRONMENT = auto()  # (Target, the Image of each installed library by its path)
    COMMAND = auto()  # (Session, output, CompilerCommand, whether the output is there to check)
    WORKING_COMMAND = auto()  # (Session, output, CompilerCommand), whose output does not load
    COMPILER_ERROR = auto()  # (Session, output, LoggedError), for a command that failed here
    LINK_COMMAND = auto()  # (Session, output, CompilerCommand, wanted ABI, whether the load fails)


FAILURE_STAGES = tuple(stage for stage in Stage if stage.value <= Stage.NO_CAUSE.value)

WHEEL_STAGES = (Stage.MEMBER_LOAD, Stage.MEMBER, Stage.WHEEL)


class Basis(Enum):
    """What an explanation rests on. The engine makes a confidence of it."""

    SEEN = auto()  # the fault stands in the file, or in the loader's own objection
    TESTABLE = auto()  # if the fix's changes end the failures, no other cause is open
    LIKELY = auto()  # the evidence points to this cause, but no run could confirm it
    POSSIBLE = auto()  # it is one candidate among several


class Explanation(NamedTuple):
    message: str
    basis: Basis
    severity: Severity = "error"
    symbols: Iterable[str] = ()
    symbols_are: str = "unresolved"
    contrasts: Iterable[Contrast] = ()
    notes: Iterable[str | None] = ()  # empty ones are dropped
    fix: Fix | None = None
    subject: str | None = None  # the file at fault
    covers: Sequence[Failure] = ()  # the failures that need no other explanation
    # The libraries that it is about, where no failure names them.
    libraries: Sequence[str] = ()
    # Whether the search goes on with the fix applied. It always does for a testable one.
    applies_fix: bool = False
    # Changes that a later explanation will give, and that the test of this one counts on.
    counting_on: Sequence[Change] = ()
    # For a file that the loader takes, but that Python then refuses: Python's message.
    import_error: str | None = None


Rule = Callable[..., Iterable[Explanation]]
AnyRule = TypeVar("AnyRule", bound=Rule)
# A rule for a `Suspicion` or an `ErrorKind` reads a log, and is given (LogCase, Lead).
Topic = Stage | Suspicion | ErrorKind


class Cause:
    def __init__(self, code: str, summary: str, page: str) -> None:
        """`page` is Markdown, for `symcheck causes CODE` and the manual alike."""
        self.code, self.summary, self.page = code, summary, page
        self.rules: dict[Topic, list[Rule]] = {}

    def on(self, *topics: Topic) -> Callable[[AnyRule], AnyRule]:
        """Marks a function as what this cause has to say on those topics."""

        def add(rule: AnyRule) -> AnyRule:
            for topic in topics:
                self.rules.setdefault(topic, []).append(rule)
            return rule

        return add
