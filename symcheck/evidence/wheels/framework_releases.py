"""Which releases of a framework a wheel's members fit."""

from collections.abc import Sequence

from symcheck.context.wheel_case import WheelCase
from symcheck.formats.kinds import Format
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.packages.dependencies import admits
from symcheck.report.types import BuiltFor


def releases_fitting(case: WheelCase, members: Sequence[str]) -> tuple[BuiltFor, ...]:
    """The releases of each framework that have all that those members import."""
    found = []
    for kind in FRAMEWORKS:
        names, needed = framework_imports(case, kind, members)
        fits = case.session.catalogue.built_for(names, needed).get(kind.module) if names else None
        if fits is not None:
            found.append(BuiltFor(kind.module, fits))
    return tuple(sorted(found))


def framework_imports(
    case: WheelCase, kind: type[Framework], members: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The symbols and libraries that the framework's users among the members take from outside."""
    users = [case.libraries[member] for member in members if member in case.framework_users[kind]]
    if case.tags.format is not Format.ELF:  # the catalogue is of Linux builds
        return [], []
    if not users or any(map(kind.has_library, case.libraries)):  # it is the framework itself
        return [], []
    names = dict.fromkeys(r.name for image in users for r in image.required_imports())
    needed = [name for image in users for name in image.needed]
    return [name for name in names if not case.defines(name)], needed


def admits_numpy_2(case: WheelCase) -> bool:
    """Whether an installer could pair the wheel with NumPy 2, which needs Python 3.9."""
    if case.tags.builds and all(build.version < (3, 9) for build in case.tags.builds):
        return False
    limits = case.dependencies.limits_on("numpy")
    return any(all(admits(one, f"2.{minor}.1") for one in limits) for minor in range(10))
