"""A wrong copy of a library wins over a right one."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.loading.failures import Failure, MissingVersion, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.remedies.copies import Remedy, copy_remedy, variable_remedy, why_it_won
from symcheck.wording import listing

CAUSE = Cause(
    "library-shadowed",
    "a wrong copy of a library wins over a right one",
    """\
The loader takes the first file of the right name, whatever symbols it has, and loads each name
once for the whole process. So an old copy on LD_LIBRARY_PATH beats the one that a wheel brought
along, a system library can beat conda's, and the package that is imported first chooses for all
the others.

symcheck says why the wrong copy won, and gives the least drastic change that makes the right one
win: taking a folder off LD_LIBRARY_PATH, another import order, or a search path in the file.""",
)


def headline(library: str) -> str:
    return f"the wrong copy of {library} is loaded"


def explain_variables(case: Case) -> Iterator[Explanation]:
    """Copies that LD_LIBRARY_PATH or LD_PRELOAD has put in the way, which need no search."""
    for library, failures in _suspects(case):
        if remedy := variable_remedy(case, library, failures):
            yield _explanation(case, library, remedy)


def explain_copies(case: Case) -> Iterator[Explanation]:
    for library, failures in _suspects(case):
        if remedy := copy_remedy(case, library, failures):
            yield _explanation(case, library, remedy)


def _suspects(case: Case) -> Iterator[tuple[Loaded, list[Failure]]]:
    """Each library in reach of a failure; first those that a failure names."""
    failures = [f for f in case.pending if isinstance(f, Unresolved | MissingVersion)]
    owners = dict.fromkeys(failure.owner for failure in failures)
    named = [f.provider for f in failures if isinstance(f, MissingVersion)]
    reached = [library for owner in owners for library in case.scope_of(owner)]
    for library in dict.fromkeys((*named, *reached)):
        if library.parent or library not in (case.root, case.attempt.load.before.executable):
            yield library, list(failures)


def _explanation(case: Case, library: Loaded, remedy: Remedy) -> Explanation:
    versions = [failure.version for failure in remedy.cured if isinstance(failure, MissingVersion)]
    finding = CAUSE.finding(
        headline(f"`{library.image.soname or library.file_name}`"),
        "proven",
        symbols=names_of(remedy.cured),
        notes=[
            f"it lacks the version {listing(versions)}" * bool(versions),
            f"the wrong one is {case.describe(library.path)}: {why_it_won(case, library)}",
            f"the right one is {case.describe(remedy.winner)}",
        ],
        fix=remedy.fix,
        subject=library.path,
    )
    return Explanation(finding, remedy.cured, remedy.scenario)
