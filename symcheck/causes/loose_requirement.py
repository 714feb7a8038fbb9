"""A wheel's metadata admits releases of its framework that its binaries cannot load on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from symcheck.catalogue.history import numbers, series, span
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.wheel_case import WheelCase
from symcheck.errors import DamagedError
from symcheck.evidence.libraries.numpy_tables import IMPORTERS, error_on_numpy_2
from symcheck.evidence.wheels.framework_releases import (
    admits_numpy_2,
    framework_imports,
    releases_fitting,
)
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.packages.dependencies import admits
from symcheck.packages.distributions import canonical_name
from symcheck.report.types import Fix, Result, any_of
from symcheck.symbols import string_abi
from symcheck.wording import listing

CAUSE = Cause(
    "loose-requirement",
    "a wheel's metadata admits releases of its framework that its binaries cannot load on",
    """\
A C++ extension for torch or TensorFlow usually fits only the minor release that it was built
against. With `torch>=2.0`, or no requirement at all, an installer sees nothing wrong in pairing it
with another, and the import fails with an undefined symbol.

Require the releases that have all of its symbols. They come from symcheck's catalogue, so the
framework need not be installed. That the symbols resolve is necessary, not sufficient: where you
know the release that you built against, require that one.

A module that is built against NumPy 1 needs `numpy<2`. Without it, a fresh install brings NumPy 2
and the import fails, so that is an error.""",
)


def audit(case: WheelCase, members: Sequence[Result], loads: bool) -> Iterator[Explanation]:
    kinds = {kind.module: kind for kind in FRAMEWORKS}
    for package, fits in releases_fitting(case, list(case.libraries)):
        if fits:  # if none does, it holds a build for each of several
            yield from _audit_framework_requirement(case, kinds[package], fits, loads)


def audit_numpy(case: WheelCase, *_: object) -> Iterator[Explanation]:
    """Report modules for NumPy 1 in a wheel that an installer would pair with NumPy 2."""
    errors = {}
    for name, image in case.libraries.items():
        with suppress(DamagedError):  # its own result says so
            if image.imports_any(*IMPORTERS) and (found := error_on_numpy_2(image)) is not None:
                errors[name] = found
    if not errors or not admits_numpy_2(case):
        return
    needs = case.dependencies
    stated = next((one for one in needs.direct if canonical_name(one.name) == "numpy"), None)
    # An old release of another package may itself hold NumPy back.
    capped = [r.name for r in needs.absent if r != stated and not admits(r.specifier, "9999")]
    error = max(errors.values()) if stated and not capped else ""
    true = f"numpy{stated.specifier & '<2' if stated else '<2'}"
    yield Explanation(
        f"it is built against NumPy 1, but {f'`{stated}`' if stated else 'it'} admits NumPy 2",
        Basis.LIKELY,
        "error" if error else "warning",
        notes=[
            f"that goes for {listing(errors)}",
            f"unless {listing(capped, last='or')} holds NumPy back" if capped else None,
        ],
        fix=any_of(
            Fix("build it against NumPy 2, and it runs on both"),
            Fix(f'require "{true}" in `dependencies`'),
        ),
        import_error=error or None,
    )


def _audit_framework_requirement(
    case: WheelCase, kind: type[Framework], by_symbols: Sequence[str], loads_here: bool
) -> Iterator[Explanation]:
    package, catalogue = kind.module, case.session.catalogue
    releases = catalogue.releases(package)
    names = framework_imports(case, kind, list(case.libraries))[0]
    if releases[-1].version in by_symbols and package in catalogue.unknown_imports(names):
        return  # it is for a release that is newer than the catalogue
    fits = _with_same_string_abi(case, kind, names, by_symbols)
    installed = case.session.simulator.frameworks.get(package)
    if loads_here and installed:  # it outranks the catalogue
        fits |= {r.version for r in releases if series(r.version) == series(installed.version)}
    requirements = case.requirements_on(kind)
    pythons = {".".join(map(str, build.version)) for build in case.tags.builds}
    failing = [
        release.version
        for release in releases
        if release.version not in fits
        if not (pythons and release.pythons) or pythons.intersection(release.pythons)
        if not requirements or any(r.specifier.contains(release.version) for r in requirements)
    ]
    # A package that stands between the two is the one to say which release.
    is_indirect = installed is not None and installed.distribution in case.dependencies.present
    if not failing if requirements else is_indirect:
        return
    name = requirements[0].name if requirements else package
    true = name + _specifier_for_releases([release.version for release in releases], fits)
    stated = f"`{requirements[0].name}{requirements[0].specifier}`" if requirements else ""
    yield Explanation(
        f"{stated} admits releases that it cannot load on"
        if stated
        else f"it is built against {kind.title}, but does not require it",
        Basis.LIKELY,
        severity="warning",
        notes=[
            f"{kind.title} {span([r.version for r in releases if r.version in fits])} has all the "
            "symbols that it uses, which is necessary but may not be enough",
            f"it will not load on {', '.join(dict.fromkeys(failing[-6:]))}"
            + (f" and {len(failing) - 6} other releases" if len(failing) > 6 else "")
            if failing
            else None,
        ],
        fix=Fix(f'require "{true}" in `dependencies`'),
    )


def _with_same_string_abi(
    case: WheelCase, kind: type[Framework], names: Sequence[str], fits: Sequence[str]
) -> set[str]:
    """Narrow releases to those of the wheel's string ABI, which the catalogue ignores."""

    abis = {string_abi(name) for name in names if kind.has_symbol(name)} - {None}
    same = {
        release.version
        for release in case.session.catalogue.releases(kind.module)
        if release.version in fits and (len(abis) != 1 or release.string_abi in (None, *abis))
    }
    return same or set(fits)  # it may be for another vendor's build


def _specifier_for_releases(versions: Sequence[str], fits: set[str]) -> str:
    places = [number for number, version in enumerate(versions) if version in fits]
    first, last = places[0], places[-1]

    def bound(number: int) -> str:
        opens_series = not number or series(versions[number]) != series(versions[number - 1])
        return series(versions[number]) if opens_series else versions[number]

    parts = [f">={bound(first)}"]
    parts += [f"!={versions[n]}" for n in range(first, last) if versions[n] not in fits]
    if last + 1 < len(versions):
        parts.append(f"<{bound(last + 1)}")
    elif series(versions[first]) == series(versions[last]):  # the next is unlikely to fit
        major, minor = numbers(versions[last])[:2]
        parts.append(f"<{major}.{minor + 1}")
    return ",".join(parts)
