"""No cause was found."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.evidence.symbols.hosts import host_of
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.loading.failures import Unresolved, names_of
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix
from symcheck.simulation.changes import Recompile
from symcheck.wording import count, listing

CAUSE = Cause(
    "unresolved-symbol",
    "no cause found",
    """\
No library in the file's scope defines the symbol or anything like it, and nor does any other that
symcheck searched: the environment, the file's project and the usual library folders.

Either a library that is not on this machine was left off the link, or a source of the project was
left out, or the program that loads the file is meant to supply the symbol. If a package has to be
imported first, say so with `--after MODULE`.

A plugin for Perl, Ruby, Lua, R, Node.js, PHP or PostgreSQL gets only a note, and no verdict.""",
)


def explain_plugin(case: Case) -> Iterator[Explanation]:
    """Report a plugin whose host supplies its symbols, unless a Python program opens it."""
    own = [failure for failure in case.failures(Unresolved) if failure.consumer is case.root]
    names = names_of(own)
    if case.root and case.attempt.step is None and (host := host_of(case.root.image, names)):
        message = f"it is a plugin for {host}, which is to supply its symbols"
        yield Explanation(
            message, Basis.LIKELY, "note", names, f"left to {host}", file="", covers=own
        )


def explain(case: Case) -> Iterator[Explanation]:
    for consumer, failures in case.unresolved(only_complete=True).items():
        names = names_of(failures)
        scope = case.scope_of(consumer)
        linked = [one.file_name for one in scope if one.parent and not case.is_runtime(one)]

        elsewhere = case.session.libraries.definers(failures, case.path)
        notes = [
            f"not in {listing(linked, last='or')}" if linked else "",
            f"some are in {listing(elsewhere.values())}, which is not for linking against"
            if elsewhere
            else "no library in the environment, the project or the system's folders has them",
            *case.traces(consumer, names),
        ]
        summary = "link the library or compile the source that defines them"
        fix = remedy(case.platform, summary, Recompile(consumer.path))
        for framework in FRAMEWORKS:
            if framework.module not in case.session.simulator.frameworks and any(
                map(framework.has_symbol, names)
            ):
                notes.insert(
                    0, f"they are {framework.title}'s, which this environment does not have"
                )
                fix = Fix(f"name the environment that has {framework.title}, with `--python PATH`")
        message = case.about(
            consumer, f"needs {count(len(names), 'symbol')} that nothing in its scope defines"
        )
        yield Explanation(message, Basis.POSSIBLE, notes=notes, fix=fix, covers=failures)
    if not all(isinstance(failure, Unresolved) for failure in case.pending):
        yield explain_rest(case)


def explain_rest(case: Case, reason: str = "") -> Explanation:
    notes = [reason, *(f.message for f in case.pending if not isinstance(f, Unresolved))]
    message = f"{count(len(case.pending), 'failure')} with no cause found"
    return Explanation(message, Basis.POSSIBLE, notes=notes[:10], file="", covers=case.pending)
