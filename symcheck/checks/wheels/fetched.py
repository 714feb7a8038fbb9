"""Fetches the wheels that `--fetch` allows: named releases, and the requirements of wheels."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from symcheck.checks.options import Options
from symcheck.checks.subjects import is_pin
from symcheck.checks.wheels.installing import NEWEST_LIBC, fresh_case
from symcheck.checks.wheels.wheel import opened
from symcheck.errors import FetchError, InputError
from symcheck.fetching.destination import Destination
from symcheck.fetching.fresh import FreshIndex, open_fresh_index
from symcheck.packages.distributions import project_in
from symcheck.packages.tags import PlatformTag
from symcheck.packages.wheel import WheelName
from symcheck.packages.wheelhouse import Wheelhouse
from symcheck.remedies.install import Installer
from symcheck.targets.discovery import discover
from symcheck.targets.target import Target

_NEWEST_MACOS = (26, 0)


@contextmanager
def index_for(target: Target, options: Options) -> Iterator[FreshIndex]:
    """Yield the index of the user's own environment, even if the target is a stand-in."""
    assert options.fetch
    user = discover(options.python, target.reader, variables=options.variables)
    try:
        with open_fresh_index(user, Installer.of(user).tool, *options.fetch) as index:
            yield index
    except FetchError as error:
        raise InputError(f"`--fetch` gave up: {error}") from None


def fetch_release(index: FreshIndex, pin: str, target: Target, house: Wheelhouse) -> str | None:
    """Put the target's wheel of `NAME==VERSION` in the house, and return its name if it has one."""
    house.hold(fetched := index.release(pin, destination := Destination.of(target)))
    if not (fetched or index.has_source(pin, destination)):
        raise InputError(f"{pin}: the index has no such release for {destination}")
    return next(iter(fetched), None)


def fetch_companions(
    index: FreshIndex, paths: Sequence[str], given: Target, house: Wheelhouse, options: Options
) -> list[str]:
    """Put the wheels' absent requirements in the house. Return the wheels of `--since NAME==X`."""
    old: dict[str, str] = {}
    for path in paths:
        with suppress(InputError), opened(path, house.content_of(path)) as wheel:  # its check says
            case = fresh_case(given, wheel, house, options)
            if not case.can_be_loaded:
                continue
            destination = Destination.of(case.target)
            if is_pin(since := options.since or "") and project_in(since) == wheel.name:
                own = (
                    destination._replace(tag=case.tag) if case.promise and case.tag else destination
                )
                old |= index.release(since, own) or index.release(since, _newest(own))
            if wanted := sorted({str(one).partition(";")[0] for one in case.dependencies.absent}):
                wide = _newest(destination) if case.target.stands_in_for else destination
                house.hold(fetched := index.fetch(index.select(wanted, wide)[0].urls, wide))
                house.offer(fetched)
    house.hold(old := {posixpath.join(options.since or "", name): old[name] for name in old})
    return list(filter(WheelName.parse, old))


def _newest(destination: Destination) -> Destination:
    """Return the destination on a recent release of its system, as many of a wheel's users have."""
    tag = destination.tag
    libc = max(tag.libc, NEWEST_LIBC.get(tag.family, _NEWEST_MACOS))
    return destination._replace(tag=PlatformTag.naming(tag.family, libc, tag.architecture) or tag)
