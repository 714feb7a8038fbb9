"""The objects of one link disagree with each other."""

import os
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.definitions import archived_twins, defining_sources, outdated_object
from symcheck.evidence.near_misses import contrasts, renames
from symcheck.formats.elf.symbols import Image
from symcheck.frameworks.base import ABI_MACRO, abi_flag
from symcheck.remedies.build_systems import flag_fix
from symcheck.remedies.install import shell_path
from symcheck.remedies.rebuilding import stale_build_commands
from symcheck.report import Fix
from symcheck.report.types import any_of
from symcheck.simulation.edits import with_renamed
from symcheck.symbols import compare, string_abi
from symcheck.wording import listing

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

HEADLINE = f"was linked from objects that disagree on `{ABI_MACRO}`"


def recompile_fix(wanted: int, commands: tuple[str, ...] = ()) -> Fix:
    return flag_fix(
        "delete the old object files, then compile every source, CUDA ones too, with",
        compile_flags=[abi_flag(wanted)],
        remove_flags=[abi_flag(1 - wanted)],
        commands=commands,
    )


def outdated_headline(label: str, source: str) -> str:
    return f"`{label}` is older than its source, {source}"


def has_both_abis(image: Image) -> bool:
    names = [reference.name for reference in image.references]
    old = any(name.startswith(("_ZNSs", "_ZNKSs")) for name in names)
    return old and any("St7__cxx1112basic_string" in name[:30] for name in names)


def explain(case: Case) -> Iterator[Explanation]:
    """The file itself defines the symbol, in the other ABI."""
    for owner, failures in case.unresolved().items():
        misses = case.session.near_misses.find(failures, [owner], ["string-abi"])
        if not misses:
            continue
        frameworks = case.session.simulator.frameworks
        abis = [frameworks[name].string_abi for name in case.scenario.imports if name in frameworks]
        wanted = next((abi for abi in abis if abi is not None), 1)
        own = [miss.failure for miss in misses]
        mended = case.scenario.editing(with_renamed(owner.image, renames(misses)))
        finding = CAUSE.finding(
            case.about(owner, HEADLINE),
            case.proof(mended, own),
            symbols=[miss.needed for miss in misses],
            contrasts=contrasts(miss.difference for miss in misses),
            notes=["both are in this one file; `symcheck fix -- LINK COMMAND` names the objects"],
            fix=recompile_fix(wanted, stale_build_commands(case, owner)),
            subject=owner.path,
        )
        yield Explanation(finding, own, mended)


def explain_archives(case: Case) -> Iterator[Explanation]:
    """The linker takes no member of a static library whose symbols are all in the other ABI."""
    for owner, failures in case.unresolved(
        lambda name: name[:2] == "_Z", only_complete=True
    ).items():
        files = case.session.libraries.files_near(owner.path)
        twins = archived_twins(case.target, files, names_of(failures))
        if twins:
            members = listing(os.path.relpath(label) for label, _ in twins.values())
            theirs = int(string_abi(next(iter(twins.values()))[1]) == 1)
            finding = CAUSE.finding(
                f"{members} was built with `{ABI_MACRO}={theirs}`, unlike the code that uses it",
                "likely",
                symbols=twins,
                contrasts=contrasts(
                    filter(None, (compare(n, twin) for n, (_, twin) in twins.items()))
                ),
                fix=any_of(
                    recompile_fix(theirs),
                    Fix(f"build the archive again with `{abi_flag(1 - theirs)}`"),
                ),
                subject=owner.path,
            )
            yield Explanation(finding, [f for f in failures if f.reference.name in twins])


def explain_outdated(case: Case) -> Iterator[Explanation]:
    """The source has the function, but its object is from before it did."""
    target = case.target
    for owner, failures in case.unresolved(only_complete=True).items():
        files = case.session.libraries.files_near(owner.path)
        has_objects = any(path.endswith(".o") for path in files)
        sources = defining_sources(target, files, names_of(failures)) if has_objects else {}
        for source in dict.fromkeys(sources.values()):
            if stale := outdated_object(target, files, source, owner.image):
                own = [f for f in failures if sources.get(f.reference.name) == source]
                names = os.path.relpath(stale), os.path.relpath(source)
                finding = CAUSE.finding(
                    outdated_headline(*names),
                    "likely",
                    symbols=names_of(own),
                    fix=Fix("delete it, and build again", commands=(f"rm {shell_path(stale)}",)),
                    subject=owner.path,
                )
                yield Explanation(finding, own)
