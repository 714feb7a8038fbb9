"""The two sides disagree on libstdc++'s string ABI."""

import re
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.causes.stale_object import has_both_abis, recompile_fix
from symcheck.evidence.case import Case
from symcheck.evidence.definitions import abi_overrides
from symcheck.evidence.known_libraries import is_runtime
from symcheck.evidence.linking import providers, rebuilt
from symcheck.evidence.near_misses import Miss, contrasts, has_twin_form
from symcheck.formats.elf.linker_tables import compilers
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.binding import bind
from symcheck.remedies.fitting_release import fitting_release_fix
from symcheck.remedies.rebuilding import rebuild_fix, stale_build_commands
from symcheck.report import Fix
from symcheck.report.types import any_of
from symcheck.symbols import string_abi
from symcheck.wording import listing

CAUSE = Cause(
    "cxx11-abi",
    "the two sides disagree on `_GLIBCXX_USE_CXX11_ABI`",
    """\
Since GCC 5, libstdc++ has two layouts of `std::string` and `std::list`, and the macro
`_GLIBCXX_USE_CXX11_ABI` picks one. A function that takes or returns either type has a different
symbol in each, so code built with one value cannot call a library built with the other.

symcheck gives this cause only where the library has the missing symbol's twin in the other ABI.
A `B5cxx11` in a name proves nothing by itself, and a name without one can still be at fault: the
tag on a return type is what goes missing.

Compile every source with the library's value, CUDA sources too, after deleting the old objects.
The value depends on the build and not on the version: conda's TensorFlow 1.x has the new ABI, and
pip's has the old one.""",
)

_AGES = ("old", "new")


def headline(wanted: int, provider: str) -> str:
    """`wanted` is the provider's ABI."""
    return (
        f"was built with the {_AGES[1 - wanted]} C++ string ABI, "
        f"but {provider} uses the {_AGES[wanted]} one"
    )


def explain(case: Case, *, dropped: bool = False) -> Iterator[Explanation]:
    for owner, failures in case.unresolved().items():
        libraries = providers(case, owner, failures, dropped=dropped)
        scope = [lib for lib in libraries if lib is not owner and not is_runtime(lib.path)]
        failures = [
            f for f in failures if any(has_twin_form(f.reference.name, lib.image) for lib in scope)
        ]
        misses = case.session.near_misses.find(failures, scope, ["string-abi"])
        if misses:
            wanted = _abi_of(misses[0])
            yield _explanation(case, owner, [m for m in misses if _abi_of(m) == wanted], wanted)


def explain_dropped(case: Case) -> Iterator[Explanation]:
    return explain(case, dropped=True)


def _abi_of(miss: Miss) -> int:
    return int(string_abi(miss.provided) == 1)


def _explanation(case: Case, owner: Loaded, misses: list[Miss], wanted: int) -> Explanation:
    failures = [miss.failure for miss in misses]
    mended = rebuilt(case, owner, misses)
    tied = _tied_to_other_abi(case, owner, wanted)
    notes = [
        "the new ABI needs g++ 5 or newer, and an older one ignores the flag"
        * (wanted and _by_old_gcc(owner))
    ]
    if tied:
        notes.append(
            f"{listing(tied)} uses the {_AGES[1 - wanted]} ABI, so no value suits every library: "
            "one of them has to be rebuilt as well"
        )
    forcing = abi_overrides(case.target, case.session.libraries.files_near(owner.path), wanted)
    if forcing:
        notes.append(
            f"{listing(forcing)} sets the macro itself, which no flag overrides: remove that"
        )
    if has_both_abis(owner.image):
        notes.append("its objects were built with both values; `symcheck fix` names the stale ones")
    others = _other_ways(case, owner, misses[0].provider, wanted)
    finding = CAUSE.finding(
        case.about(owner, headline(wanted, case.title_of(miss.provider for miss in misses))),
        "likely" if tied or forcing else case.proof(mended.scenario, failures),
        symbols=[miss.needed for miss in misses],
        contrasts=contrasts(miss.difference for miss in misses),
        notes=[*notes, mended.note],
        fix=any_of(
            mended.complete(recompile_fix(wanted, stale_build_commands(case, owner))), *others
        ),
        subject=owner.path,
    )
    return Explanation(finding, failures, None if tied else mended.scenario)


def _by_old_gcc(owner: Loaded) -> bool:
    """The start files may be from an older GCC than the code, so the newest one counts."""
    found = (re.match(r"GCC: \(.*\) (\d+)\.", text) for text in compilers(owner.image.header))
    return max((int(match[1]) for match in found if match), default=5) < 5


def _other_ways(case: Case, owner: Loaded, provider: Loaded, wanted: int) -> Iterator[Fix]:
    """For a file that came in a package, and that its user would rather not compile."""
    if not case.distribution_of(owner):
        return
    yield rebuild_fix(case, owner, "against what is installed")
    if framework := case.framework_of(provider):
        fits = case.releases_for(owner).get(framework.module, ())
        releases = case.session.catalogue.releases(framework.module)
        fitting = [r.version for r in releases if r.version in fits and r.string_abi == 1 - wanted]
        if fix := fitting_release_fix(case, framework, fitting, None, needs_cuda=False):
            yield fix


def _tied_to_other_abi(case: Case, owner: Loaded, wanted: int) -> list[str]:
    """Libraries whose symbols resolve today, and would not after the change."""
    marked = [
        reference
        for reference in owner.image.references
        if not reference.weak
        and not reference.name.startswith(("_ZNSt", "_ZNKSt", "_ZNSs", "_ZSt"))
        if reference.name.startswith("_Z") and string_abi(reference.name) == 1 - wanted
    ]
    return [
        library.file_name
        for reference, library in bind(marked, case.scope_of(owner)).items()
        if library is not owner and not is_runtime(library.path)
        if not case.session.near_misses.twin(reference.name, library.image)
    ]
