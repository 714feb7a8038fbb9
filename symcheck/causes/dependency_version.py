"""Some other library is too old or too new."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from symcheck.catalogue import history
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.libraries.shared_data import SharedData
from symcheck.evidence.packages.requirements import Unmet, unmet_requirement, unmet_requirements
from symcheck.evidence.symbols.known_libraries import dropped_with
from symcheck.evidence.symbols.providers import by_provider, idle_library
from symcheck.frameworks import nvidia
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import Failure, MissingFunction, MissingVersion, Unresolved, names_of
from symcheck.loading.objects import Loaded
from symcheck.logs.kinds import ErrorKind
from symcheck.packages.standard_library import ADDED_IN, REMOVED_IN
from symcheck.programs.steps import FindModule
from symcheck.remedies import confirming
from symcheck.remedies.install import (
    Installer,
    is_listed,
    other_release_fix,
    reinstall_fix,
    requirement_fix,
)
from symcheck.remedies.matching import matching_releases_fix, unmet_fix
from symcheck.remedies.rebuilding import logged_rebuild_fix, rebuild_fix
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.search.near_misses import Miss, contrasts
from symcheck.targets.target import Target
from symcheck.wording import count, listing

if TYPE_CHECKING:
    from symcheck.fetching.destination import Destination
    from symcheck.fetching.lock_files import Selection

CAUSE = Cause(
    "dependency-version",
    "a library or a package is too old or too new: NCCL, MKL, abseil, protobuf, the project's own",
    """\
The file was built against one version of a library and runs with another that has the same
SONAME. Most libraries only add symbols, so the installed one is usually too old. No better copy was
found on the machine; if there had been one, the cause would be `library-shadowed`.

Install the version that the file was built against, or rebuild the file against the installed
one.

A Python package has this cause too if it lacks a name that another imports from it, or if the other
refuses its version. If `Requires-Dist` excludes the installed version, but nothing is seen to fail,
that is a warning. Two modules that exchange a library's data, as lxml and xmlsec do with libxml2,
must have the same minor version of it.""",
)

_CHANGES = ("parameters", "constness", "inline-namespace", "abi-tag")
_MANY = 8  # one or two changed signatures may be a slip in a declaration; this many are not
_EXAMINED = 50


def _headline(library: str) -> str:
    return f"was built against another version of {library}"


def _version_fix(version: str | None = None) -> Fix:
    return Fix(f"install {version or 'the version that it was built against'}")


def explain_skew(case: Case) -> Iterator[Explanation]:
    """Report a library with both changed and removed symbols as one version mismatch."""
    for library, failures in by_provider(case).items():
        symbols = [failure for failure in failures if isinstance(failure, Unresolved)][:_EXAMINED]
        near_misses = case.session.near_misses
        misses = near_misses.find(symbols, [library], _CHANGES)
        gone = [f for f in symbols if not near_misses.nearest(f.name, library.image)]
        gone = [f for f in gone if not near_misses.nearest(f.name, f.consumer.image)]
        if len(symbols) < len(failures) or (misses and gone) or len(misses) >= _MANY:
            yield _explanation(case, library, failures, Basis.LIKELY, misses)


def explain(case: Case) -> Iterator[Explanation]:
    for library, failures in by_provider(case).items():
        if not case.framework_of(library):
            yield _explanation(case, library, failures, Basis.LIKELY)
    for consumer, symbols in case.unresolved(only_complete=True).items():
        if idle := idle_library(case, consumer):
            yield _explanation(case, idle, symbols, Basis.POSSIBLE)


def explain_function(case: Case) -> Iterator[Explanation]:
    failures = case.failures(MissingFunction)
    for library in dict.fromkeys(failure.consumer for failure in failures):
        names, owner = names_of(failures), case.distribution_of(library)
        fix = Fix("install or build a version of it that has them, most often a newer one")
        if owner:
            summary = f"install the {owner.name} that the program is written for"
            fix = other_release_fix(case.target, owner, summary)
        yield Explanation(
            f"`{library.file_name}` lacks {count(len(names), 'function')} that the program uses",
            Basis.LIKELY,
            symbols_are="missing",
            notes=[f"the library that it gets is {case.describe(library.path)}"],
            fix=fix,
            file=library.path,
            covers=failures,
        )


def _explanation(
    case: Case,
    library: Loaded,
    failures: Sequence[Failure],
    basis: Basis,
    misses: Sequence[Miss] = (),
) -> Explanation:
    catalogue, names = case.catalogue, names_of(failures)
    consumer = next(f.consumer for f in failures if isinstance(f, Unresolved | MissingVersion))
    versions = [failure.version for failure in failures if isinstance(failure, MissingVersion)]
    fits = {
        p: v for p, v in catalogue.built_for(names, [library.name]).items() if p in nvidia.TITLES
    }
    notes = [
        f"it asks for the version {listing(versions)}" if versions else "",
        f"the library that it gets is {case.describe(library.path)}",
        *(history.lifetime(catalogue, p, nvidia.TITLES[p], names[0]) for p in fits if names),
    ]
    rebuild = rebuild_fix(case, consumer, "against the installed one")
    fixes = [_install_fix(case, consumer, library, fits), rebuild]
    return Explanation(
        case.about(consumer, _headline(f"`{library.file_name}`")),
        basis,
        contrasts=contrasts(miss.difference for miss in misses),
        notes=notes,
        fix=any_of(*fixes),
        file=library.path,
        covers=failures,
    )


def _install_fix(
    case: Case, consumer: Loaded, library: Loaded, fits: dict[str, tuple[str, ...]]
) -> Fix:
    owner, user = case.distribution_of(library), case.distribution_of(consumer)
    if owner is None:
        oldest = [
            f"{nvidia.TITLES[package]} {fit[0]} or newer" for package, fit in fits.items() if fit
        ]
        return _version_fix(next(iter(oldest), None))
    if pin := unmet_requirement(case.target, user, re.escape(owner.name), owner.version):
        summary = f"install the {owner.name} that {user} requires"
        return other_release_fix(case.target, owner, summary, str(pin.specifier))
    for package, fit in fits.items():
        releases = [one for one in case.catalogue.releases(package) if one.version in fit]
        is_conda = owner.installer == "conda"
        offered = [one.version for one in releases if is_conda or owner.name in one.distributions]
        if offered:
            summary = "install the oldest release that has them"
            return other_release_fix(case.target, owner, summary, f"=={offered[0]}")
    if owner is user:
        summary = "install the package again, since its files do not match"
        return reinstall_fix(case.target, owner, summary)
    if user:
        return matching_releases_fix(case.target, user, owner, may_be_dropped=False)
    summary = f"install the {owner.name} that it was built against, most often a newer one"
    return other_release_fix(case.target, owner, summary)


def inspect_shared_data(case: Case, row: SharedData) -> Iterator[Explanation]:
    """Explain a module that refuses a partner with another version of a shared library."""
    load, path = case.attempt.load, case.target.find_module(row.partner)
    if not (
        path and load.root and load.root.image.strings_matching(re.escape(row.refusal).encode())
    ):
        return
    partner = case.session.simulator.loader.open(load.before, path)
    ours, theirs = row.series_in(load.scope), partner.root and row.series_in(partner.scope)
    if ours and theirs and ours != theirs:
        names = [row.partner.partition(".")[0], load.root.file_name.partition(".")[0]]
        installer = Installer.of(case.target, case.distribution_of(load.root))
        found = _two_versions(case, installer, names, row.library)
        notes = [f"`{names[0]}` has {theirs}, and `{names[1]}` insists on {ours}", *found.notes]
        yield found._replace(notes=notes, file=load.root.path, import_error=row.refusal)


@CAUSE.on(ErrorKind.TWO_COPIES)
def read_two_versions(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    names = list(filter(None, (case.error.module, case.error.importer)))
    yield _two_versions(case, Installer.in_log(case), names, case.library)


def _two_versions(
    case: Case | LogCase, installer: Installer, names: list[str], library: str
) -> Explanation:
    options = ["--force-reinstall", "--no-cache-dir", *(f"--no-binary={name}" for name in names)]
    build = installer.install(*names, options=options)._replace(compiles=True)
    summary = "build both against the system's copy, with their `-dev` packages installed"
    wheels = "upgrade both, to wheels that were released with the same version of it"
    fixes = [remedy(case.platform, summary, build)]
    if installer.tool != "conda":
        fixes.insert(0, remedy(case.platform, wheels, installer.upgrade_wheels(names)))
    return Explanation(
        f"{listing(names)} each use another version of `{library}`",
        Basis.LIKELY,
        notes=["a wheel has a copy built in, and a build from source takes the system's"],
        fix=any_of(*fixes),
    )


def inspect_requirement(target: Target, unmet: Unmet) -> Iterator[Explanation]:
    if unmet.installed:
        yield Explanation(
            f"{unmet.user} requires `{unmet.wanted}`, but {unmet.installed} is installed",
            Basis.SEEN,
            "warning",
            fix=requirement_fix(target, unmet),
        )


def explain_version_check(target: Target, unmet: Unmet, place: str) -> Iterator[Explanation]:
    """Explain an exception that a package raises at `place`, while its requirement is not met."""
    for found in inspect_requirement(target, unmet):
        note = f"it raises an exception at {place}, as it is imported"
        yield found._replace(
            basis=Basis.LIKELY, severity="error", notes=[note], fix=unmet_fix(target, unmet)
        )


def explain_missing(target: Target, step: FindModule) -> Iterator[Explanation]:
    """Explain a name or a submodule that the installed release of a package or of Python lacks."""
    installed, (package, _, name) = target.installed, step.name.rpartition(".")
    owner = next(iter(installed.owners_of_sources([step.parent])), None)
    user = installed.owner_of_module(step.importer)
    is_lost = target.lost_module(name, step.folders) or target.lost_source(name, step.folders)
    standard, source = f"{target.interpreter.standard_library}/", step.parent
    is_standard = source.startswith(standard) and "-packages/" not in source
    is_standard |= bool(package) and (step.name in ADDED_IN or step.name in REMOVED_IN)
    if is_lost or not (is_standard or (owner and owner is not user)):
        return
    provider = str(owner or f"Python {target.interpreter.release}")
    pins = (
        (one for one in unmet_requirements(target, user) if owner and one.installed is owner)
        if user
        else ()
    )
    if pin := next(iter(pins), None):
        note, fix = f"{user} requires `{pin.wanted}`", unmet_fix(target, pin)
    else:
        who = user.name if user else "the program"
        advice = Fix(
            f"use the release of {owner.name if owner else 'Python'} that {who} was written for"
        )
        note, fix = "", advice
        if user and owner:
            fix = matching_releases_fix(target, user, owner, may_be_dropped=True)
        elif user:
            summary = f"install a release of {user.name} that is made for {provider}"
            fix = any_of(other_release_fix(target, user, summary), advice)
        elif owner and is_listed(owner):
            summary = f"upgrade {owner.name}, if the program was written for a later one"
            fix = any_of(other_release_fix(target, owner, summary), advice)
    message = f"{user or 'the program'} needs `{name}` from `{package}`, but {provider} has none"
    yield Explanation(message, Basis.LIKELY, notes=[note], fix=fix)


@CAUSE.on(Suspicion.OTHER_VERSION)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    fixes = [_version_fix(lead.version)]
    if lead.is_likely and (dropped := dropped_with(case.symbol)):
        installer = Installer.conda_of(case) or Installer.in_log(case)
        summary = f"go back to {dropped.article} {dropped.title} that has them"
        fixes = [remedy(case.platform, summary, installer.install(dropped.last_release))]
    if not (case.is_plain_library or case.host):
        fixes.append(logged_rebuild_fix(case, "against the installed one"))
    notes = [lead.note, confirming.by_definers(case, "finds no library that defines it")]
    yield Explanation(_headline(lead.title), Basis.POSSIBLE, notes=notes, fix=any_of(*fixes))


def audit_pins(found: "Selection", destination: "Destination") -> Iterator[Explanation]:
    """Report why an installer would refuse a list of pins, before it has read any wheel."""
    for reason in found.refusals:
        fix = Fix("correct the pin, or give it a marker that leaves that machine out")
        yield Explanation(
            f"it cannot be installed for {destination}: {reason}", Basis.LIKELY, fix=fix
        )
