"""One side has C linkage, the other C++ or Fortran's."""

from collections.abc import Iterator

from symcheck.causes.case import Case
from symcheck.causes.cause import Cause, Explanation
from symcheck.causes.evidence.known_libraries import is_runtime
from symcheck.causes.evidence.near_misses import Miss, contrasts, renames
from symcheck.fixes.edits import with_renamed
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


def explain(case: Case) -> Iterator[Explanation]:
    for owner, failures in case.unresolved().items():
        found = case.context.near_misses.find(
            failures, case.scope_of(owner), ["extern-c", "underscore"]
        )
        # libc has thousands of short names, and a spelling that merely resembles one is chance.
        found = [
            m for m in found if m.difference.kind == "extern-c" or not is_runtime(m.provider.path)
        ]
        if not found:
            continue
        message, fix = _wording(found[0])
        misses = [miss for miss in found if _wording(miss)[0] == message]
        own = [miss.failure for miss in misses]
        mended = case.scenario.editing(with_renamed(owner.binary, renames(misses)))
        by_chance = any(is_runtime(miss.provider.path) for miss in misses) or not case.is_complete(
            owner
        )
        provider = (
            "the file itself"
            if misses[0].provider is owner
            else f"`{misses[0].provider.file_name}`"
        )
        finding = CAUSE.finding(
            case.about(owner, message.format(provider)),
            "likely" if by_chance else case.proof(mended, own),
            symbols=[miss.needed for miss in misses],
            contrasts=contrasts(miss.difference for miss in misses),
            fix=fix,
            subject=owner.path,
        )
        yield Explanation(finding, own, mended)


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
