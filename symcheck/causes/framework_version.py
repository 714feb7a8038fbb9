"""The file was built for another release, or another build, of TensorFlow or PyTorch."""

import os
from collections.abc import Iterator, Sequence

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence import history
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.near_misses import contrasts
from symcheck.evidence.requirements import unmet_requirement
from symcheck.evidence.skew import find_skew
from symcheck.frameworks import Framework, nvidia
from symcheck.loading.failures import Failure, MissingVersion, NotFound, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.remedies.fitting_release import fitting_release_fix
from symcheck.remedies.rebuilding import rebuild_fix
from symcheck.report.types import any_of
from symcheck.symbols import Difference, parse_name
from symcheck.wording import listing

CAUSE = Cause(
    "framework-version",
    "built for another release or build (CPU or CUDA) of TensorFlow or PyTorch",
    """\
Neither framework keeps its C++ interface from one minor release to the next, so an extension loads
only on the release that it was compiled against. pip does not see this: it builds in an isolated
environment with the newest framework, caches the wheel, and installs it beside yours.

symcheck reads the release from the file's imports. That its symbols resolve is necessary, not
sufficient: layouts can change while the names stay. `operator torchvision::nms does not exist` is
this fault too, with the loader's error hidden.

Install the release that the file was built for, or rebuild the file against the installed one,
without the cache and without build isolation.""",
)


def headline(title: str, fitting: Sequence[str], installed: str) -> str:
    built = f"{title} {history.span(fitting)}" if fitting else f"another release of {title}"
    return f"was built for {built}, but {installed} is installed"


def explain_libraries(case: Case) -> Iterator[Explanation]:
    """One of the framework's libraries is needed, and the installed build has none of that name."""
    for framework in case.session.simulator.frameworks.values():
        present = {name for path in framework.libraries for name in _names_beside(case, path)}
        missing = [f for f in case.failures(NotFound) if f.consumer and f.name not in present]
        own = [failure for failure in missing if framework.has_library(failure.name)]
        owner = own[0].consumer if own else None
        if owner is None or case.framework_of(owner):
            continue
        needs_cuda = not framework.has_cuda and any("cuda" in failure.name for failure in own)
        own += [failure for failure in missing if needs_cuda and nvidia.family(failure.name)]
        symbols = case.unresolved(framework.has_symbol).get(owner, [])
        notes = [f"it needs {listing(f.name for f in own)}, and this build has none of that name"]
        yield _explanation(case, framework, owner, [*own, *symbols], notes, needs_cuda=needs_cuda)


def explain_symbols(case: Case) -> Iterator[Explanation]:
    for owner, failures in case.unresolved().items():
        for framework in case.session.simulator.frameworks.values():
            if framework.claims(owner.image) and not case.framework_of(owner):
                yield from _judge(case, framework, owner, failures)


def _judge(
    case: Case, framework: Framework, owner: Loaded, failures: list[Unresolved]
) -> Iterator[Explanation]:
    own, telling, differences = find_skew(case, framework, owner, failures)
    versions = [
        f for f in case.failures(MissingVersion) if case.framework_of(f.provider) is framework
    ]
    pinned = bool(own) and _unmet_pin(case, framework, owner)
    if not (telling or versions or pinned):
        return
    catalogue = case.session.catalogue
    notes = [history.lifetime(catalogue, framework.module, framework.title, n) for n in telling[:2]]
    if any(d.kind == "string-abi" or d.string_abi_too for d in differences):
        age = "new" if framework.string_abi else "old"
        notes.append(f"the C++ string ABI differs too: {framework} uses the {age} one")
    needs_cuda = not framework.has_cuda and any(_is_cuda_only(case, framework, n) for n in telling)
    named = [
        f
        for f in failures
        if (asked := f.reference.requirement) and framework.has_library(asked.file or "")
    ]
    covered = [*versions, *(failures if pinned else (*own, *named))]
    yield _explanation(
        case, framework, owner, covered, notes, differences[:2], needs_cuda=needs_cuda
    )


def _is_cuda_only(case: Case, framework: Framework, name: str) -> bool:
    library = case.session.catalogue.library_of(framework.module, name) or ""
    return "cuda" in library or parse_name(name).scope[1:2] == ("cuda",)


def _unmet_pin(case: Case, framework: Framework, owner: Loaded) -> str | None:
    distribution, names = case.distribution_of(owner), framework.distribution_names
    unmet = unmet_requirement(case.target, distribution, names, framework.version)
    return str(unmet.specifier) if unmet else None


def _explanation(
    case: Case,
    framework: Framework,
    owner: Loaded,
    failures: Sequence[Failure],
    notes: Sequence[str | None],
    differences: Sequence[Difference] = (),
    *,
    needs_cuda: bool,
) -> Explanation:
    catalogue, package = case.session.catalogue, framework.module
    fitting = list(case.releases_for(owner).get(package, ()))
    if pin := _unmet_pin(case, framework, owner):
        from packaging.specifiers import SpecifierSet

        fitting = list(SpecifierSet(pin).filter(fitting))
        notes = [f"{case.distribution_of(owner)} requires {package}{pin}", *notes]
    elif not needs_cuda and history.series(framework.version) in map(history.series, fitting):
        fitting = []  # the names that tell it apart are ones that the catalogue lacks
    if not fitting and not pin and not needs_cuda:
        notes = [*notes, history.beyond_catalogue(catalogue, package, framework.title)]
    if needs_cuda:
        message = (
            f"was built for a CUDA build of {framework.title}, but this {framework} is a CPU build"
        )
    else:
        message = headline(framework.title, fitting, framework.version or "this one")
    fixes = [rebuild_fix(case, owner, f"against {framework}")]
    if install := fitting_release_fix(case, framework, fitting, pin, needs_cuda=needs_cuda):
        fixes.insert(0 if case.distribution_of(owner) else 1, install)
    finding = CAUSE.finding(
        case.about(owner, message),
        "likely",
        symbols=names_of(failures),
        contrasts=contrasts(differences),
        notes=[
            *notes,
            history.unknown_release(catalogue, package, framework.title, framework.version),
        ],
        fix=any_of(*fixes),
        subject=owner.path,
    )
    return Explanation(finding, failures)


def _names_beside(case: Case, library: str) -> list[str]:
    return case.target.tree.names(os.path.dirname(library))
