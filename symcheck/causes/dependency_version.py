"""Some other library is too old or too new."""

import re
from collections.abc import Iterator, Sequence

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence import history
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.near_misses import Miss, contrasts
from symcheck.evidence.packaged import reinstall_fix
from symcheck.evidence.requirements import unmet_requirement
from symcheck.evidence.suppliers import by_supplier, idle_library
from symcheck.loading.failures import Failure, MissingVersion, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.remedies.install import Installer
from symcheck.remedies.rebuilding import rebuild_fix
from symcheck.report import Confidence, Fix
from symcheck.report.types import any_of
from symcheck.wording import listing

CAUSE = Cause(
    "dependency-version",
    "a library is too old or too new: NCCL, nvJitLink, MKL, abseil, protobuf, the project's own",
    """\
The file was built against one version of a library and runs with another that has the same
SONAME. Most libraries only add symbols, so the installed one is usually too old. No better copy was
found on the machine; if there had been one, the cause would be `library-shadowed`.

Install the version that the file was built against, or rebuild the file against the installed
one.""",
)

TITLES = {"nccl": "NCCL", "nvjitlink": "nvJitLink", "cuda-runtime": "CUDA"}
_CHANGES = ("parameters", "constness", "inline-namespace", "abi-tag")
_MANY = 8  # one or two changed signatures may be a slip in a declaration; this many are not
_EXAMINED = 50


def headline(library: str) -> str:
    return f"was built against another version of {library}"


def version_fix(version: str | None = None) -> Fix:
    return Fix(f"install {version or 'the version that it was built against'}")


def explain_skew(case: Case) -> Iterator[Explanation]:
    """Changed signatures beside symbols that are simply gone are all one fault."""
    for library, failures in by_supplier(case).items():
        symbols = [failure for failure in failures if isinstance(failure, Unresolved)][:_EXAMINED]
        near_misses = case.session.near_misses
        misses = near_misses.find(symbols, [library], _CHANGES)
        gone = [f for f in symbols if not near_misses.nearest(f.reference.name, library.image)]
        gone = [f for f in gone if not near_misses.nearest(f.reference.name, f.owner.image)]
        if len(symbols) < len(failures) or (misses and gone) or len(misses) >= _MANY:
            yield _explanation(case, library, failures, "likely", misses)


def explain(case: Case) -> Iterator[Explanation]:
    for library, failures in by_supplier(case).items():
        if not case.framework_of(library):
            yield _explanation(case, library, failures, "likely")
    for owner, symbols in case.unresolved(only_complete=True).items():
        if idle := idle_library(case, owner):
            yield _explanation(case, idle, symbols, "possible")


def _explanation(
    case: Case,
    library: Loaded,
    failures: Sequence[Failure],
    confidence: Confidence,
    misses: Sequence[Miss] = (),
) -> Explanation:
    catalogue, names = case.session.catalogue, names_of(failures)
    owner = next(f.owner for f in failures if isinstance(f, Unresolved | MissingVersion))
    versions = [failure.version for failure in failures if isinstance(failure, MissingVersion)]
    fits = {p: v for p, v in catalogue.built_for(names, [library.name]).items() if p in TITLES}
    notes = [
        f"it asks for the version {listing(versions)}" * bool(versions),
        f"the library that it gets is {case.describe(library.path)}",
        *(history.lifetime(catalogue, p, TITLES[p], names[0]) for p in fits if names),
    ]
    fixes = [
        _install_fix(case, owner, library, fits),
        rebuild_fix(case, owner, "against the installed one"),
    ]
    finding = CAUSE.finding(
        case.about(owner, headline(f"`{library.file_name}`")),
        confidence,
        symbols=names,
        contrasts=contrasts(miss.difference for miss in misses),
        notes=notes,
        fix=any_of(*fixes),
        subject=library.path,
    )
    return Explanation(finding, failures)


def _install_fix(
    case: Case, owner: Loaded, library: Loaded, fits: dict[str, tuple[str, ...]]
) -> Fix:
    supplier, user = case.distribution_of(library), case.distribution_of(owner)
    if supplier is None:
        oldest = [f"{TITLES[package]} {fit[0]} or newer" for package, fit in fits.items() if fit]
        return version_fix(next(iter(oldest), None))
    installer = Installer.of(case.target, supplier)
    if pin := unmet_requirement(case.target, user, re.escape(supplier.name), supplier.version):
        command = installer.install(f"{supplier.name}{pin.specifier}")
        return Fix(f"install the version that {user} requires", commands=(command,))
    for package, fit in fits.items():
        releases = [
            release
            for release in case.session.catalogue.releases(package)
            if release.version in fit
        ]
        offered = [
            r.version
            for r in releases
            if supplier.name in r.distributions or installer.tool == "conda"
        ]
        if offered:
            command = installer.install(f"{supplier.name}=={offered[0]}")
            return Fix("install the oldest release that has them", commands=(command,))
    if supplier is user:
        summary = "install the package again, since its files do not match"
        return Fix(summary, commands=reinstall_fix(case, supplier).commands)
    summary = f"install the {supplier.name} that it was built against, most often a newer one"
    return Fix(summary, commands=(installer.upgrade(supplier.name),))
