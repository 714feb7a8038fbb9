"""A wheel's metadata admits releases of its framework that its binaries cannot load on."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from symcheck.causes.cause import Cause
from symcheck.frameworks import FRAMEWORKS, Framework
from symcheck.report import BuiltFor, Finding, Fix

if TYPE_CHECKING:
    from symcheck.evidence.wheel_case import WheelCase

CAUSE = Cause(
    "loose-requirement",
    "a wheel's metadata admits releases of its framework that its binaries cannot load on",
    """\
A C++ extension for torch or TensorFlow usually fits only the minor release that it was built
against. With `torch>=2.0`, or no requirement at all, an installer sees nothing wrong in pairing it
with another, and the import fails with an undefined symbol.

Require the releases that have all of its symbols. They come from symcheck's catalogue, so the
framework need not be installed. That the symbols resolve is necessary, not sufficient: where you
know the release that you built against, require that one.""",
)


def built_for(case: "WheelCase", members: Sequence[str]) -> tuple[BuiltFor, ...]:
    """The releases of each framework that have all that those members import."""
    found = []
    for kind in FRAMEWORKS:
        names, needed = _wants(case, kind, members)
        fits = case.session.catalogue.built_for(names, needed).get(kind.module) if names else None
        if fits is not None:
            found.append(BuiltFor(kind.module, fits))
    return tuple(sorted(found))


def audit(case: "WheelCase", *, loads_here: bool) -> Iterator[Finding]:
    kinds = {kind.module: kind for kind in FRAMEWORKS}
    for package, fits in built_for(case, list(case.libraries)):
        if fits:  # if none does, it holds a build for each of several
            yield from _compare(case, kinds[package], fits, loads_here)


def _wants(
    case: "WheelCase", kind: type[Framework], members: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The symbols and libraries that the framework's users among the members take from outside."""
    users = [case.libraries[member] for member in members if member in case.framework_users[kind]]
    if not users or any(map(kind.has_library, case.libraries)):  # it is the framework itself
        return [], []
    names = dict.fromkeys(r.name for image in users for r in case.imports_of(image))
    needed = [name for image in users for name in image.needed]
    return [name for name in names if not case.defines(name)], needed


def _compare(
    case: "WheelCase", kind: type[Framework], by_symbols: Sequence[str], loads_here: bool
) -> Iterator[Finding]:
    from symcheck.evidence.history import series, span

    package, catalogue = kind.module, case.session.catalogue
    releases = catalogue.releases(package)
    names = _wants(case, kind, list(case.libraries))[0]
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
    true = name + _specifier([release.version for release in releases], fits)
    stated = f"`{requirements[0].name}{requirements[0].specifier}`" if requirements else ""
    yield CAUSE.finding(
        f"{stated} admits releases that it cannot load on"
        if stated
        else f"it is built against {kind.title}, but does not require it",
        "likely",
        severity="warning",
        notes=[
            f"{kind.title} {span([r.version for r in releases if r.version in fits])} has all the "
            "symbols that it uses, which is necessary but may not be enough",
            f"it will not load on {', '.join(dict.fromkeys(failing[-6:]))}"
            + f" and {len(failing) - 6} other releases" * (len(failing) > 6)
            if failing
            else None,
        ],
        fix=Fix(f'require "{true}" in `dependencies`'),
    )


def _with_same_string_abi(
    case: "WheelCase", kind: type[Framework], names: Sequence[str], fits: Sequence[str]
) -> set[str]:
    """The catalogue matches names across the two ABIs, which the loader does not."""
    from symcheck.symbols import string_abi

    abis = {string_abi(name) for name in names if kind.has_symbol(name)} - {None}
    same = {
        release.version
        for release in case.session.catalogue.releases(kind.module)
        if release.version in fits and (len(abis) != 1 or release.string_abi in (None, *abis))
    }
    return same or set(fits)  # it may be for another vendor's build


def _specifier(versions: Sequence[str], fits: set[str]) -> str:
    from symcheck.evidence.history import numbers, series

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
