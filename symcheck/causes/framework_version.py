"""The file was built for another release, or another build, of TensorFlow or PyTorch."""

import os
from collections.abc import Iterator, Sequence

from symcheck.causes.case import Case, names_of
from symcheck.causes.cause import Cause, Explanation
from symcheck.causes.evidence import history
from symcheck.causes.evidence.near_misses import contrasts
from symcheck.causes.evidence.rebuilding import rebuild_fix
from symcheck.causes.evidence.requirements import unmet_requirement
from symcheck.causes.evidence.suppliers import family_of, kinship
from symcheck.fixes.install import Installer
from symcheck.frameworks import Framework, nvidia
from symcheck.loader import Failure, Loaded, NotFound, Unresolved
from symcheck.report import Fix
from symcheck.report.types import any_of
from symcheck.report.wording import listing
from symcheck.symbols import Difference, parse_name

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

_EXAMINED = 12  # near misses are slow to find in a large library, and a few make the point
_SKEW = ("parameters", "constness", "inline-namespace", "abi-tag")


def headline(title: str, fitting: Sequence[str], installed: str) -> str:
    built = f"{title} {history.span(fitting)}" if fitting else f"another {title}"
    return f"was built for {built}, but {installed} is installed"


def explain_libraries(case: Case) -> Iterator[Explanation]:
    """One of the framework's libraries is needed, and the installed build has none of that name."""
    for framework in case.context.simulator.frameworks.values():
        present = {name for path in framework.libraries for name in _names_beside(case, path)}
        missing = [f for f in case.failures(NotFound) if f.requester and f.name not in present]
        own = [failure for failure in missing if framework.has_library(failure.name)]
        owner = own[0].requester if own else None
        if owner is None or case.framework_of(owner):
            continue
        needs_cuda = not framework.has_cuda and any("cuda" in failure.name for failure in own)
        own += [failure for failure in missing if needs_cuda and nvidia.family(failure.name)]
        symbols = case.unresolved(framework.has_symbol).get(owner, [])
        notes = [f"it needs {listing(f.name for f in own)}, and this build has none of that name"]
        yield _explanation(case, framework, owner, [*own, *symbols], notes, needs_cuda=needs_cuda)


def explain_symbols(case: Case) -> Iterator[Explanation]:
    for owner, failures in case.unresolved().items():
        for framework in case.context.simulator.frameworks.values():
            if framework.claims(owner.binary) and not case.framework_of(owner):
                yield from _judge(case, framework, owner, failures)


def _judge(
    case: Case, framework: Framework, owner: Loaded, failures: list[Unresolved]
) -> Iterator[Explanation]:
    catalogue, binaries = case.context.catalogue, framework.binaries.values()
    lacking = [
        failure
        for failure in failures
        if not any(binary.symbols.defines(failure.reference.name) for binary in binaries)
    ]
    known = {name: catalogue.having(name).get(framework.module) for name in names_of(lacking)}
    own = [f for f in lacking if framework.has_symbol(f.reference.name) or known[f.reference.name]]
    installed = {
        r.version for r in history.standing_for(catalogue, framework.module, framework.version)
    }
    # What the catalogue rules out comes first. The installed library has the last word on twins.
    names = sorted(
        names_of(own or lacking),
        key=lambda n: not known[n] or bool(installed & set(known[n] or ())),
    )
    nearest = {name: _nearest(case, framework, name) for name in names[:_EXAMINED]}
    if not own:
        own = [
            f
            for f in lacking
            if (d := nearest.get(f.reference.name)) and d.kind == "inline-namespace"
        ]
    if not own:
        return
    pinned = _unmet_pin(case, framework, owner)
    telling = [n for n, d in nearest.items() if _shows_skew(framework, owner, n, d, bool(known[n]))]
    if not pinned and not telling:
        return
    differences = [difference for difference in nearest.values() if difference]
    notes = [
        history.lifetime(catalogue, framework.module, framework.title, name) for name in telling[:2]
    ]
    if any(d.kind == "string-abi" or d.string_abi_too for d in differences):
        age = "new" if framework.string_abi else "old"
        notes.append(f"the C++ string ABI differs too: {framework} uses the {age} one")
    needs_cuda = not framework.has_cuda and any(_is_cuda_only(case, framework, n) for n in telling)
    shown = [d for name in telling if (d := nearest[name])] or differences
    covered = (
        failures
        if pinned
        else [
            f
            for f in failures
            if f in own or (f not in lacking and framework.has_symbol(f.reference.name))
        ]
    )
    yield _explanation(case, framework, owner, covered, notes, shown, needs_cuda=needs_cuda)


def _shows_skew(
    framework: Framework, owner: Loaded, name: str, nearest: Difference | None, is_known: bool
) -> bool:
    """Whether a missing symbol points to other headers, not to flags or the file's own code."""
    if nearest and nearest.kind in ("string-abi", "standard-library"):
        return False
    if is_known:
        return not (nearest and _is_newer_standard(framework, nearest))
    if nearest:
        return nearest.kind in _SKEW
    family = family_of(name)
    if parse_name(name).is_template or not framework.has_symbol(name):
        return False
    theirs = max(kinship(binary, family) for binary in framework.binaries.values())
    if kinship(owner.binary, family) > theirs:
        return False
    is_member = theirs == len(family) and family[-1][:1].isupper()
    return is_member or not framework.shares_namespace


def _is_newer_standard(framework: Framework, difference: Difference) -> bool:
    """Under C++17, abseil turns its types into the standard ones: a later release's very symbol."""
    before_17 = framework.standard_flag.endswith(("11", "14"))
    return before_17 and difference.kind == "cxx-standard" and "absl::" in difference.provided


def _nearest(case: Case, framework: Framework, name: str) -> Difference | None:
    best = None
    for binary in framework.binaries.values():
        found = case.context.near_misses.nearest(name, binary)
        if found and (best is None or found[1].distance < best.distance):
            best = found[1]
        if best and best.kind == "string-abi":
            break
    return best


def _is_cuda_only(case: Case, framework: Framework, name: str) -> bool:
    library = case.context.catalogue.library_of(framework.module, name) or ""
    return "cuda" in library or parse_name(name).scope[1:2] == ("cuda",)


def _unmet_pin(case: Case, framework: Framework, owner: Loaded) -> str | None:
    distribution, names = case.distribution_of(owner), framework.distribution_names
    unmet = unmet_requirement(case.environment, distribution, names, framework.version)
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
    catalogue, package = case.context.catalogue, framework.module
    fitting = list(case.releases_for(owner).get(package, ()))
    if pin := _unmet_pin(case, framework, owner):
        from packaging.specifiers import SpecifierSet

        fitting = list(SpecifierSet(pin).filter(fitting))
        notes = [f"{case.distribution_of(owner)} requires {package}{pin}", *notes]
    elif not needs_cuda and history.series(framework.version) in map(history.series, fitting):
        fitting = []  # the names that tell it apart are ones that the catalogue lacks
    if needs_cuda:
        message = (
            f"was built for a CUDA build of {framework.title}, but this {framework} is a CPU build"
        )
    else:
        message = headline(framework.title, fitting, framework.version or "this one")
    fixes = [rebuild_fix(case, owner, f"against {framework}")]
    if install := _install_fix(case, framework, fitting, pin, needs_cuda=needs_cuda):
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


def _install_fix(
    case: Case, framework: Framework, fitting: list[str], pin: str | None, *, needs_cuda: bool
) -> Fix | None:
    python = case.environment.interpreter.series
    releases = [
        r for r in case.context.catalogue.releases(framework.module) if r.version in fitting
    ]
    usable = [
        release.version for release in releases if python in release.pythons or not release.pythons
    ]
    public, _, variant = framework.version.partition("+")
    if needs_cuda and (public in usable or not (usable or pin)):
        usable = [public]
    if releases and not usable:
        pythons = history.span(releases[-1].pythons)
        return Fix(
            f"use Python {pythons}: {framework.title} {fitting[-1]} has no wheel for {python}"
        )
    if not usable and not pin:
        return None
    name = framework.distribution.name if framework.distribution else framework.module
    name = name.removesuffix("-cpu") if needs_cuda else name.replace("tf-nightly", "tensorflow")
    specifier = f"=={usable[-1]}" if usable else pin or ""
    installer = Installer.of(case.environment, framework.distribution)
    return release_fix(
        installer, name, specifier, "" if needs_cuda else variant, replace_build=needs_cuda
    )


def release_fix(
    installer: Installer,
    name: str,
    specifier: str,
    variant: str = "",
    *,
    replace_build: bool = False,
) -> Fix:
    """`variant` is the local part of the installed version, such as `cpu` or `cu124`."""
    caveat = "its symbols resolve there, which is necessary but not sufficient"
    if replace_build:
        commands = (installer.uninstall(name), installer.install(name + specifier))
        return Fix("install the CUDA build in its place", commands=commands)
    if not variant or installer.tool == "conda":
        return Fix(
            f"install a release that fits; {caveat}",
            commands=(installer.install(name + specifier),),
        )
    by_uv = installer._replace(tool="uv").install(name + specifier, torch_backend=variant)
    if installer.tool == "uv":
        return Fix(f"install a release that fits; {caveat}", commands=(by_uv,))
    local = f"+{variant}" if specifier.startswith("==") and "*" not in specifier else ""
    return Fix(
        f"install a release that fits, from the index of your `+{variant}` build; {caveat}",
        commands=(installer.install(name + specifier + local),),
        alternatives=(Fix("let uv pick that index", commands=(by_uv,)),),
    )


def _names_beside(case: Case, library: str) -> list[str]:
    return case.environment.tree.names(os.path.dirname(library))
