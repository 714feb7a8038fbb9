"""Two unrelated definitions of one name meet in a process."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies import confirming
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.search.clashes import Clash
from symcheck.simulation.changes import Recompile
from symcheck.wording import listing

CAUSE = Cause(
    "symbol-clash",
    "a module's own function loses to an unrelated one of the same name; a type is bound twice",
    """\
The loader looks for each function in the global scope first: the interpreter, its libraries, and
whatever was opened with `RTLD_GLOBAL`. That goes even for a function that the caller itself
defines. A module with a `warn` of its own calls the C library's. The file loads, so this is a
warning; the call then crashes, or gives a wrong answer.

Link with `-Wl,-Bsymbolic-functions`, make the function `static` or hidden, or rename it. If the
call is from a module to its own library, only a new name or another import order helps.

Nothing is said of weak or versioned definitions, preloads, stand-ins for the C library's functions,
files of one distribution, or two copies of one library. Files with eight functions in common, or
three whose names start alike, are taken for such copies.

pybind11 and nanobind keep one table of C++ types for all modules, so a second module that binds a
type is told that it is `already registered`. Bind it with `py::module_local()`, or in one module
that the others import.""",
)


def inspect(case: Case) -> Iterator[Explanation]:
    for clash in case.session.clashes.of(case.attempt.load):
        from symcheck.symbols import readable

        loser, winner, names, callers = clash
        owner = "its own" if loser is case.root else f"`{loser.file_name}`'s"
        verb = "loses to the one" if len(names) == 1 else "lose to those"
        importer = case.attempt.importer_of(winner)
        origin = f"`import {importer}` puts" if importer else "the process already has"
        yield Explanation(
            f"{owner} {listing(map(readable, names), 3)} {verb} in `{winner.file_name}`",
            Basis.LIKELY,
            severity="warning",
            symbols=names,
            symbols_are="defined twice",
            notes=[
                f"{origin} {case.describe(winner.path)} in the global scope, which comes first",
                f"the calls in {listing(caller.file_name for caller in callers)} land there",
            ],
            fix=_fix(case, clash, importer),
            file=loser.path,
        )


def _fix(case: Case, clash: Clash, importer: str | None) -> Fix:
    reorder = [Fix(f"import it before `{importer}`")] if importer else []
    edit = Recompile(clash.loser.path)
    if clash.callers != (clash.loser,):  # hiding it would take it from its other callers too
        summary = f"rename it, in `{clash.loser.file_name}` and in its callers"
        return any_of(*reorder, remedy(case.platform, summary, edit))
    change = Recompile(clash.loser.path, link_flags=("-Wl,-Bsymbolic-functions",))
    hide = remedy(case.platform, "make it `static` or hidden, or rename it", edit)
    summary = f"link `{clash.loser.file_name}` with"
    return remedy(case.platform, summary, change, alternatives=[hide, *reorder])


@CAUSE.on(ErrorKind.TYPE_REGISTERED)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    kind = f"the C++ type `{case.symbol}`" if case.symbol else "one C++ type"
    fixes = [Fix("bind it in one module, and have the others import that")]
    if "nanobind" not in case.error.text:  # which has no local bindings
        fixes.insert(0, Fix("pass `py::module_local()` to its `py::class_`, in each module"))
    yield Explanation(
        f"two modules both register {kind}",
        Basis.LIKELY,
        notes=[
            "one module does the same if it is loaded twice, from two folders or under two names",
            confirming.by_command(
                "python -v -c 'import PACKAGE'", "loads two modules that bind it"
            ),
        ],
        fix=any_of(*fixes),
    )
