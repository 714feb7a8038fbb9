"""One side has C linkage, the other C++ or Fortran's."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.linking import candidates, is_system_library, own_functions
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import MissingFunction, names_of
from symcheck.loading.objects import Loaded
from symcheck.remedies import confirming
from symcheck.remedies.linking import dropped_note, with_dropped_linked
from symcheck.remedies.remedy import with_changes
from symcheck.report.types import Fix, Trait
from symcheck.search.near_misses import Miss, contrasts, renames
from symcheck.simulation.changes import Recompile
from symcheck.symbols import is_cxx, parse_name
from symcheck.wording import listing

CAUSE = Cause(
    "extern-c",
    "one side has C linkage, the other C++",
    """\
C++ puts a function's parameter types in its symbol and C does not, so a C header that is included
from C++ without `extern "C"` asks for symbols that the library never had. The reverse happens when
a function is written in a `.cpp` or `.cu` file and called from C. Fortran compilers add an
underscore, to the same effect.

Declare the function `extern "C"` where the C++ compiler sees it; in Fortran, use `bind(C)`.""",
    Trait.NEEDS_COMPILER,
)


def explain(case: Case, *, dropped: bool = False) -> Iterator[Explanation]:
    for consumer, failures in case.unresolved(only_complete=True).items():
        scope = candidates(case, consumer, failures, dropped=dropped)
        found = case.session.near_misses.find(failures, scope, ["extern-c", "underscore"])
        found = [miss for miss in found if not _is_coincidence(case, miss)]
        on_system = [m.failure for m in found if is_system_library(case, m.provider.path)]
        own = own_functions(case, consumer, on_system)
        found = [miss for miss in found if miss.needed not in own]
        if found:
            same = [miss for miss in found if _wording(miss)[0] == _wording(found[0])[0]]
            yield _explanation(case, consumer, same)


def explain_dropped(case: Case) -> Iterator[Explanation]:
    return explain(case, dropped=True)


def explain_function(case: Case) -> Iterator[Explanation]:
    """Explain a function that ctypes or cffi looks up by its C name, but that is mangled."""
    twins = {
        failure: found[0]
        for failure in case.failures(MissingFunction)
        if (found := _with_cxx_linkage(failure.consumer, failure.name))
    }
    for first in list(twins)[:1]:
        yield Explanation(
            f"`{first.consumer.file_name}` defines {listing(names_of(twins))} with C++ linkage",
            Basis.SEEN,
            symbols_are="asked for",
            notes=[f"it has `{twins[first]}`, and the program asks for the plain name"],
            fix=Fix('declare each function `extern "C"`, and rebuild the library'),
            covers=list(twins),
        )


def _with_cxx_linkage(library: Loaded, function: str) -> list[str]:
    start = f"_Z{len(function)}{function}"
    return [name for name in library.image.exports.search(start) if name.startswith(start)]


def _is_coincidence(case: Case, miss: Miss) -> bool:
    """Whether a match in libc is inexact. Among its many short names, that means nothing."""
    is_exact = miss.difference.kind == "extern-c" and not miss.difference.distance
    return case.is_runtime(miss.provider) and not is_exact


def _explanation(case: Case, consumer: Loaded, misses: list[Miss]) -> Explanation:
    failures, library = [miss.failure for miss in misses], misses[0].provider
    message, fix = _wording(misses[0])
    fix = with_changes(case.platform, fix, Recompile(consumer.path, renames=renames(misses)))
    is_common = is_system_library(case, library.path) or case.is_runtime(library)
    in_doubt = is_common or misses[0].difference.distance
    provider = "the file itself" if library is consumer else f"`{library.file_name}`"
    return Explanation(
        case.about(consumer, message.format(provider)),
        Basis.LIKELY if in_doubt else Basis.TESTABLE,
        contrasts=contrasts(miss.difference for miss in misses),
        notes=[dropped_note(misses)],
        fix=with_dropped_linked(case, consumer, misses, fix),
        covers=failures,
        applies_fix=True,
    )


def _wording(miss: Miss) -> tuple[str, Fix]:
    if miss.difference.kind == "underscore":
        fix = Fix(f"call it as `{miss.provided}`, or declare it `bind(C)` in the Fortran source")
        return "spells a name otherwise than {} does, as between C and Fortran", fix
    return _linkage_wording(needs_cxx=is_cxx(miss.needed))


def _linkage_wording(*, needs_cxx: bool) -> tuple[str, Fix]:
    """Return a headline with a placeholder for the provider, and the fix."""
    if needs_cxx:
        fix = Fix('wrap its declaration, or the `#include` of its header, in `extern "C" { ... }`')
        return "asks for a C++ symbol, but {} defines it with C linkage", fix
    fix = Fix(
        'mark the definition `extern "C"`, or drop that from the declaration and compile as C++'
    )
    return "asks for a C symbol, but {} defines it with C++ linkage", fix


@CAUSE.on(Suspicion.OTHER_LINKAGE)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    name = parse_name(case.symbol)
    message, fix = _linkage_wording(needs_cxx=name.kind != "c")
    sign = f"shows a definition {'with' if name.kind == 'c' else 'without'} parameters"
    test = confirming.by_objects(case, name.base, sign)
    yield Explanation(message.format("its source"), Basis.POSSIBLE, notes=[test], fix=fix)
