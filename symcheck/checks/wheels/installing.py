"""Sets a wheel up as a fresh install would: on a target for its tags, with its requirements."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from symcheck.checks.options import Options
from symcheck.context.session import Session
from symcheck.context.wheel_case import WheelCase
from symcheck.errors import DamagedError
from symcheck.evidence.wheels.inventory import family_of
from symcheck.packages.dependencies import admits
from symcheck.packages.tags import PlatformTag
from symcheck.packages.wheel import Wheel, WheelName
from symcheck.packages.wheelhouse import Wheelhouse
from symcheck.targets.stand_in import stand_in_for_wheel
from symcheck.targets.target import Target
from symcheck.targets.wheels import suits, with_wheels

NEWEST_LIBC: dict[str, tuple[int, ...]] = {"manylinux": (2, 39), "musllinux": (1, 2)}


def fresh_case(
    given: Target, wheel: Wheel, house: Wheelhouse, options: Options, tag: PlatformTag | None = None
) -> WheelCase:
    """Return the wheel's case. `tag` picks one of the machines that the wheel is for.

    The house's wheels that fit are installed beside it. An installed version that it excludes is
    set aside, since an installer would replace that.
    """
    tag = tag or _other_libc(given, wheel)
    partners: dict[str, WheelName] = {}
    # The given target has these already, even if they do not fit this wheel.
    excluded = {one.name for one in house.named if one.path in options.wheels}
    while True:
        base = stand_in_for_wheel(given, wheel, tag, [one.tags for one in partners.values()])
        wheels = [*(house.open(one.path) for one in partners.values()), wheel]
        target = with_wheels(base or given, wheels, without=excluded)
        case = WheelCase(Session(target), wheel, options.exclude, given, house)
        if partner := next(_new_partners(case, house, partners, tag), None):
            partners[partner.name] = partner
        elif unfit := {
            name
            for name, wanted in case.dependencies.required.items()
            if name not in (*partners, *excluded, wheel.name)
            if (found := target.installed.get(name)) and found.version
            if not admits(wanted.specifier, found.version)
        }:
            excluded |= unfit
        else:
            return case


def _new_partners(
    case: WheelCase, house: Wheelhouse, partners: dict[str, WheelName], tag: PlatformTag | None
) -> Iterator[WheelName]:
    """Yield for each other project the wheel that suits the target, or else some user of it."""
    wheel, required = case.wheel, case.dependencies.required
    tags = [one.tags for one in partners.values()]

    def is_shared(one: WheelName) -> bool:
        narrowed = stand_in_for_wheel(case.given, wheel, tag, [*tags, one.tags])
        return narrowed is not None and suits(narrowed, one.tags)

    for name in dict.fromkeys((*(one.name for one in house.named), *required)):
        if name not in (*partners, wheel.name):
            specifier = required[name].specifier if name in required else ""
            candidates = house.candidates(name, partial(admits, specifier))
            fitting = [one for one in candidates if suits(case.target, one.tags)]
            yield from (fitting or list(filter(is_shared, candidates)))[:1]


def _other_libc(given: Target, wheel: Wheel) -> PlatformTag | None:
    """Return a tag for a plain `linux` wheel that was built on another C library than the given."""
    tag = next(iter(wheel.tags.machines), None)
    if tag is None or tag.family != "linux":
        return None
    needed: set[str] = set()
    for member in wheel.binaries.values():
        with suppress(DamagedError):
            needed.update(given.reader.read(wheel.archive.inflate(member)).needed)
    is_named = any("-linux-musl" in name for name in wheel.binaries)
    family = "musllinux" if is_named else family_of(needed)
    is_other = family == "musllinux" or (needed and given.platform.libc.wheel_family == "musllinux")
    if not is_other or family == given.platform.libc.wheel_family:
        return None
    return tag._replace(family=family, libc=NEWEST_LIBC[family])
