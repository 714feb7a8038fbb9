"""The library defines the symbol, but keeps it to itself."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.known_libraries import is_runtime
from symcheck.evidence.linking import providers
from symcheck.formats.elf.linker_tables import unexported_definitions
from symcheck.formats.elf.symbols import Image
from symcheck.report import Fix

CAUSE = Cause(
    "not-exported",
    "defined in the library, but hidden or local",
    """\
`-fvisibility=hidden`, `static` or a version script keeps a definition out of the dynamic symbol
table. `nm` still lists it, with a lower-case `t`, and `nm -D` does not. A stripped library keeps no
trace of it, and then symcheck cannot tell this cause from a missing definition.

If the library is yours, export the symbol and rebuild it. If it is not, the function is private,
and the caller has to do without.""",
)


def wording(library: str) -> tuple[str, Fix]:
    return f"needs a symbol that {library} defines, but does not export", Fix(
        'mark it `__attribute__((visibility("default")))`, not `static`, list it in '
        f"any version script, and rebuild {library}"
    )


def explain(case: Case, *, dropped: bool = False) -> Iterator[Explanation]:
    process = case.attempt.load.before
    for owner, failures in case.unresolved(only_complete=True).items():
        for library in providers(case, owner, failures, dropped=dropped):
            if library is process.executable or is_runtime(library.path):
                continue
            hidden = _hidden(case, library.image, names_of(failures))
            own = [failure for failure in failures if failure.reference.name in hidden]
            if not own:
                continue
            if library is owner:
                message, fix = (
                    "defines a symbol as `static` that another of its sources needs",
                    Fix("drop `static` from the definition"),
                )
            else:
                message, fix = wording(f"`{library.file_name}`")
            finding = CAUSE.finding(
                case.about(owner, message),
                "likely",
                symbols=names_of(own),
                notes=[f"it is local or hidden in {case.describe(library.path)}"],
                fix=fix,
                subject=library.path,
            )
            yield Explanation(finding, own)


def explain_dropped(case: Case) -> Iterator[Explanation]:
    return explain(case, dropped=True)


def _hidden(case: Case, image: Image, names: list[str]) -> set[str]:
    found = unexported_definitions(case.target.reader, image.header, names)
    dynamic = (symbol for name in names for symbol in image.symbols.lookup(name))
    return found | {symbol.name for symbol in dynamic if symbol.section and symbol.is_local}
