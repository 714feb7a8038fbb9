"""The objects of one link disagree with each other."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.context.session import Session
from symcheck.frameworks.base import ABI_MACRO, abi_flag
from symcheck.host import disk
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import names_of
from symcheck.remedies import confirming
from symcheck.remedies.rebuilding import stale_build_commands, switch_abi_fix
from symcheck.report.types import Fix, any_of
from symcheck.search.definitions import archived_twins, defining_sources, outdated_object
from symcheck.search.near_misses import contrasts, renames
from symcheck.simulation.changes import SwitchAbi
from symcheck.symbols import compare, string_abi
from symcheck.wording import listing, shell_path

if TYPE_CHECKING:
    from symcheck.evidence.builds.link_inputs import LinkInput
    from symcheck.remedies.compiler.command import CompilerCommand

CAUSE = Cause(
    "stale-object",
    "objects in one link were built with different ABI flags, or before their source changed",
    """\
`make` rebuilds an object when its source changes, not when a flag does. So after a new
`-D_GLIBCXX_USE_CXX11_ABI`, an old `.o` or `.a` (often the one that nvcc made) goes into the link as
it was, and the flag seems to have no effect.

Delete the objects and build them all with the same flags. `symcheck fix -- COMMAND` reads the
inputs of a link command and names the ones that disagree.""",
)

_HEADLINE = f"was linked from objects that disagree on `{ABI_MACRO}`"


def _outdated_headline(label: str, source: str) -> str:
    return f"`{label}` is older than its source, {source}"


def explain(case: Case) -> Iterator[Explanation]:
    """Explain a symbol that the file itself defines in the other string ABI."""
    for consumer, failures in case.unresolved().items():
        misses = case.session.near_misses.find(failures, [consumer], ["string-abi"])
        if not misses:
            continue
        frameworks = case.session.simulator.frameworks
        abis = [frameworks[name].string_abi for name in frameworks if name in case.attempt.modules]
        wanted = next((abi for abi in abis if abi is not None), 1)
        own = [miss.failure for miss in misses]
        change = SwitchAbi(consumer.path, wanted, renames(misses))
        yield Explanation(
            case.about(consumer, _HEADLINE),
            Basis.TESTABLE,
            contrasts=contrasts(miss.difference for miss in misses),
            notes=["both are in this one file; `symcheck fix -- LINK COMMAND` names the objects"],
            fix=switch_abi_fix(case.platform, change, stale_build_commands(case, consumer)),
            covers=own,
        )


def explain_archives(case: Case) -> Iterator[Explanation]:
    """Explain an archive member that the linker skipped for being in the other string ABI."""
    for consumer, failures in case.unresolved(
        lambda name: name[:2] == "_Z", only_complete=True
    ).items():
        files = case.session.libraries.files_near(consumer.path)
        twins = archived_twins(case.target, files, names_of(failures))
        if twins:
            members = listing(case.target.tree.relative(label) for label, _ in twins.values())
            theirs = int(string_abi(next(iter(twins.values()))[1]) == 1)
            yield Explanation(
                f"{members} was built with `{ABI_MACRO}={theirs}`, unlike the code that uses it",
                Basis.LIKELY,
                symbols=twins,
                contrasts=contrasts(
                    filter(None, (compare(n, twin) for n, (_, twin) in twins.items()))
                ),
                fix=any_of(
                    switch_abi_fix(case.platform, SwitchAbi(consumer.path, theirs)),
                    Fix(f"build the archive again with `{abi_flag(1 - theirs)}`"),
                ),
                covers=[f for f in failures if f.name in twins],
            )


def explain_outdated(case: Case) -> Iterator[Explanation]:
    """Explain an object that was compiled before its source gained the function."""
    target = case.target
    for consumer, failures in case.unresolved(only_complete=True).items():
        files = case.session.libraries.files_near(consumer.path)
        has_objects = any(path.endswith(".o") for path in files)
        sources = defining_sources(target, files, names_of(failures)) if has_objects else {}
        for source in dict.fromkeys(sources.values()):
            if stale := outdated_object(target, files, source, consumer.image):
                own = [f for f in failures if sources.get(f.name) == source]
                names = case.target.tree.relative(stale), case.target.tree.relative(source)
                yield Explanation(
                    _outdated_headline(*names),
                    Basis.LIKELY,
                    fix=Fix("delete it, and build again", commands=(f"rm {shell_path(stale)}",)),
                    file=stale,
                    covers=own,
                )


def inspect_inputs(
    session: Session, output: str, command: "CompilerCommand", wanted: int | None, fails: bool
) -> Iterator[Explanation]:
    """Report link inputs that are outdated or not in the `wanted` ABI (default: the majority's)."""
    # Every diagnosis imports this file, and only `symcheck fix` reads compiler commands.
    from symcheck.evidence.builds.link_inputs import link_inputs
    from symcheck.remedies.compiler.compile_commands import disagreeing_units, units_among
    from symcheck.remedies.recompiling import recompile_commands

    target, finder = session.target, session.libraries
    files = [*finder.files_near(output), *finder.project_files(target.tree.cwd)]
    inputs, units = link_inputs(target, command.objects, files), units_among(files)
    if wanted is None:
        abis = [one.object.string_abi for one in inputs]
        wanted = int(abis.count(1) >= abis.count(0))

    def recompile(summary: str, stale: "list[LinkInput]") -> Fix:
        lines = (recompile_commands(target.tree, one, command, units, wanted) for one in stale)
        return Fix(f"{summary}, before the link", commands=tuple(chain.from_iterable(lines)))

    if stale := [one for one in inputs if one.object.string_abi == 1 - wanted]:
        labels = listing((one.object.label for one in stale), 8)
        verb = "was" if len(stale) == 1 else "were"
        yield Explanation(
            f"{labels} {verb} built with `{ABI_MACRO}={1 - wanted}`",
            Basis.SEEN if fails else Basis.POSSIBLE,
            severity="error" if fails else "warning",
            notes=["a flag on this command does not reach an object that is already compiled"],
            fix=recompile(f"compile again with `{abi_flag(wanted)}`", stale),
        )
    for one in inputs:
        source = None if one in stale else one.source
        if source and disk.stamp(source).modified > disk.stamp(one.path).modified:
            message = _outdated_headline(one.object.label, source)
            fix = recompile("compile it again", [one])
            yield Explanation(message, Basis.LIKELY, "warning", fix=fix, file=one.path)
    if disagreeing := disagreeing_units(units, wanted):
        sources = listing((target.tree.relative(unit.source) for unit in disagreeing), 8)
        message = f"compile_commands.json builds {sources} with `{ABI_MACRO}={1 - wanted}`"
        fix = switch_abi_fix(target.platform, SwitchAbi(output, wanted))
        # It may describe other targets too, so it only ever warns.
        yield Explanation(message, Basis.LIKELY, "warning", fix=fix)


@CAUSE.on(Suspicion.STALE_OBJECT)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    wanted = 1 - lead.string_abi
    sign = f"lists {'no' if wanted else 'some'} `cxx11` names for an object that uses strings"
    yield Explanation(
        _HEADLINE,
        Basis.POSSIBLE,
        notes=[confirming.by_objects(case, "cxx11", sign)],
        fix=switch_abi_fix(case.platform, SwitchAbi(case.file, wanted)),
    )
