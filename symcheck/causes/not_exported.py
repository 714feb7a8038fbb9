"""The library defines the symbol, but keeps it to itself."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.linking import candidates
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import MissingFunction, names_of
from symcheck.remedies import confirming
from symcheck.report.types import Fix, Trait

CAUSE = Cause(
    "not-exported",
    "defined in the library, but hidden or local",
    """\
`-fvisibility=hidden`, `static` or a version script keeps a definition out of the dynamic symbol
table. `nm` still lists it, with a lower-case `t`, and `nm -D` does not. A stripped library keeps no
trace of it, and then symcheck cannot tell this cause from a missing definition.

If the library is yours, export the symbol and rebuild it. If it is not, the function is private,
and the caller has to do without.""",
    Trait.NEEDS_COMPILER,
)


def _wording(library: str) -> tuple[str, Fix]:
    return f"needs a symbol that {library} defines, but does not export", Fix(
        'mark it `__attribute__((visibility("default")))`, not `static`, list it in '
        f"any version script, and rebuild {library}"
    )


def explain(case: Case, *, dropped: bool = False) -> Iterator[Explanation]:
    process = case.attempt.load.before
    for consumer, failures in case.unresolved(only_complete=True).items():
        for library in candidates(case, consumer, failures, dropped=dropped):
            if library is process.executable or case.is_runtime(library):
                continue
            hidden = library.image.hidden_definitions(
                names_of(failures), case.target.reader.sandbox
            )
            own = [failure for failure in failures if failure.name in hidden]
            if not own:
                continue
            if library is consumer:
                message = "defines a symbol as `static` that another of its sources needs"
                fix = Fix("drop `static` from the definition")
            else:
                message, fix = _wording(f"`{library.file_name}`")
            yield Explanation(
                case.about(consumer, message),
                Basis.LIKELY,
                notes=[f"it is local or hidden in {case.describe(library.path)}"],
                fix=fix,
                file=library.path,
                covers=own,
            )


def explain_dropped(case: Case) -> Iterator[Explanation]:
    return explain(case, dropped=True)


@CAUSE.on(Suspicion.NOT_EXPORTED)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    message, fix = _wording("its library")
    command = f"nm LIBRARY | grep -F -e {case.word(case.symbol, 'SYMBOL')}"
    test = confirming.by_command(command, "shows a lower-case type, as `t`")
    yield Explanation(message, Basis.POSSIBLE, notes=[test], fix=fix)


def explain_function(case: Case) -> Iterator[Explanation]:
    failures = case.failures(MissingFunction)
    for library in dict.fromkeys(failure.consumer for failure in failures):
        hidden = library.image.hidden_definitions(names_of(failures), case.target.reader.sandbox)
        if own := [failure for failure in failures if failure.name in hidden]:
            message, fix = _wording(f"`{library.file_name}`")
            message = f"the program {message}"
            yield Explanation(message, Basis.LIKELY, fix=fix, file=library.path, covers=own)
