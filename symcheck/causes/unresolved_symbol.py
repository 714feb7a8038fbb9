"""No cause was found."""

from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.known_libraries import is_runtime
from symcheck.formats.elf.dwarf import referring_sources
from symcheck.frameworks import FRAMEWORKS
from symcheck.loading.failures import Unresolved
from symcheck.report import Fix
from symcheck.symbols import readable
from symcheck.wording import count, listing

CAUSE = Cause(
    "unresolved-symbol",
    "no cause found",
    """\
No library in the file's scope defines the symbol or anything like it, and nor does any other that
symcheck searched: the environment, the file's project and the usual library folders.

Either a library that is not on this machine was left off the link, or a source of the project was
left out, or the program that loads the file is meant to supply the symbol. If a package has to be
imported first, say so with `--after MODULE`.""",
)


def explain(case: Case) -> Iterator[Explanation]:
    for owner, failures in case.unresolved(only_complete=True).items():
        names = names_of(failures)
        linked = [
            lib.file_name for lib in case.scope_of(owner) if lib.parent and not is_runtime(lib.path)
        ]
        users = referring_sources(case.target.reader, owner.image.header, names[:3])
        elsewhere = case.session.libraries.definers(failures, case.path)
        notes = [
            f"not in {listing(linked, last='or')}" * bool(linked),
            f"some are in {listing(elsewhere.values())}, which is not for linking against"
            if elsewhere
            else "no library in the environment, the project or the system's folders has them",
            *(f"{place} refers to `{readable(name)[:120]}`" for name, place in users.items()),
        ]
        fix = Fix("link the library or compile the source that defines them")
        for framework in FRAMEWORKS:
            if framework.module not in case.session.simulator.frameworks and any(
                map(framework.has_symbol, names)
            ):
                notes.insert(
                    0, f"they are {framework.title}'s, which this environment does not have"
                )
                fix = Fix(f"name the environment that has {framework.title}, with `--python PATH`")
        message = case.about(
            owner, f"needs {count(len(names), 'symbol')} that nothing in its scope defines"
        )
        finding = CAUSE.finding(
            message, "possible", symbols=names, notes=notes, fix=fix, subject=owner.path
        )
        yield Explanation(finding, failures)
    if not all(isinstance(failure, Unresolved) for failure in case.pending):
        yield explain_rest(case)


def explain_rest(case: Case, reason: str = "") -> Explanation:
    notes = [reason, *(f.message for f in case.pending if not isinstance(f, Unresolved))]
    message = f"{count(len(case.pending), 'failure')} with no cause found"
    finding = CAUSE.finding(message, "possible", symbols=names_of(case.pending), notes=notes[:10])
    return Explanation(finding, case.pending)
