"""One side has C linkage, the other C++ or Fortran's."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case
from symcheck.evidence.known_libraries import is_runtime
from symcheck.evidence.linking import is_system_library, own_functions, providers, rebuilt
from symcheck.evidence.near_misses import Miss, contrasts
from symcheck.loading.objects import Loaded
from symcheck.report import Fix

CAUSE = Cause(
    "extern-c",
    "one side has C linkage, the other C++",
    """\
C++ puts a function's parameter types in its symbol and C does not, so a C header that is included
from C++ without `extern "C"` asks for symbols that the library never had. The reverse happens when
a function is written in a `.cpp` or `.cu` file and called from C. Fortran compilers add an
underscore, to the same effect.

Declare the function `extern "C"` where the C++ compiler sees it; in Fortran, use `bind(C)`.""",
)


def explain(case: Case, *, dropped: bool = False) -> Iterator[Explanation]:
    for owner, failures in case.unresolved(only_complete=True).items():
        scope = providers(case, owner, failures, dropped=dropped)
        found = case.session.near_misses.find(failures, scope, ["extern-c", "underscore"])
        found = [miss for miss in found if not _is_chance(miss)]
        on_system = [m.failure for m in found if is_system_library(case, m.provider.path)]
        own = own_functions(case, owner, on_system)
        found = [miss for miss in found if miss.needed not in own]
        if found:
            same = [miss for miss in found if _wording(miss)[0] == _wording(found[0])[0]]
            yield _explanation(case, owner, same)


def explain_dropped(case: Case) -> Iterator[Explanation]:
    return explain(case, dropped=True)


def _is_chance(miss: Miss) -> bool:
    """libc has thousands of short names, so only a plain function of that very name counts."""
    is_exact = miss.difference.kind == "extern-c" and not miss.difference.distance
    return is_runtime(miss.provider.path) and not is_exact


def _explanation(case: Case, owner: Loaded, misses: list[Miss]) -> Explanation:
    failures, library = [miss.failure for miss in misses], misses[0].provider
    message, fix = _wording(misses[0])
    mended = rebuilt(case, owner, misses)
    in_doubt = (
        is_system_library(case, library.path)
        or is_runtime(library.path)
        or misses[0].difference.distance
    )
    provider = "the file itself" if library is owner else f"`{library.file_name}`"
    finding = CAUSE.finding(
        case.about(owner, message.format(provider)),
        "likely" if in_doubt else case.proof(mended.scenario, failures),
        symbols=[miss.needed for miss in misses],
        contrasts=contrasts(miss.difference for miss in misses),
        notes=[mended.note],
        fix=mended.complete(fix),
        subject=owner.path,
    )
    return Explanation(finding, failures, mended.scenario)


def _wording(miss: Miss) -> tuple[str, Fix]:
    if miss.difference.kind == "underscore":
        fix = Fix(f"call it as `{miss.provided}`, or declare it `bind(C)` in the Fortran source")
        return "spells a name otherwise than {} does, as between C and Fortran", fix
    return linkage_wording(needs_cxx=miss.needed.startswith("_Z"))


def linkage_wording(*, needs_cxx: bool) -> tuple[str, Fix]:
    """A headline with a place for the provider, and the fix."""
    if needs_cxx:
        fix = Fix('wrap its declaration, or the `#include` of its header, in `extern "C" { ... }`')
        return "asks for a C++ symbol, but {} defines it with C linkage", fix
    fix = Fix(
        'mark the definition `extern "C"`, or drop that from the declaration and compile as C++'
    )
    return "asks for a C symbol, but {} defines it with C++ linkage", fix
