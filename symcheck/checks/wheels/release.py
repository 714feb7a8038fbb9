"""Checks many wheels at once, then compares each with its siblings and with the last release."""

from collections.abc import Sequence
from typing import NamedTuple

from symcheck.causes import regression
from symcheck.checks.options import Options
from symcheck.checks.subjects import is_pin
from symcheck.checks.wheels.inventory import inventories_in, take_inventories
from symcheck.checks.wheels.parallel import for_each_wheel
from symcheck.checks.wheels.saved_inventory import read_saved
from symcheck.checks.wheels.wheel import check_case
from symcheck.context.session import Session
from symcheck.context.wheel_case import WheelCase
from symcheck.diagnosis.engine import findings_from
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.wheels.inventory import wheel_inventory
from symcheck.evidence.wheels.release import ReleaseCase, newest_of
from symcheck.judging.merging import with_findings
from symcheck.packages.wheelhouse import Wheelhouse
from symcheck.report.inventory import Inventory
from symcheck.report.types import Result
from symcheck.wording import listing


class CheckedWheel(NamedTuple):
    results: list[Result]  # its members', and then its own
    inventory: Inventory | None  # None if a member is too damaged to tell
    errors: list[str]


def check_release(
    session: Session,
    paths: Sequence[str],
    old: Sequence[Inventory],
    house: Wheelhouse,
    options: Options,
    errors: list[str],
) -> dict[str, CheckedWheel]:
    """Check and compare the wheels. Return them by path, and add any failure to `errors`."""
    checked = for_each_wheel(session, paths, house, options, errors, _check_and_take_inventory)
    errors += (error for wheel in checked.values() for error in wheel.errors)
    inventories = [wheel.inventory for wheel in checked.values() if wheel.inventory]
    names = sorted({str(inventory.name) for inventory in inventories})
    if old and names and all(inventory.name not in names for inventory in old):
        errors.append(f"{options.since}: it has no wheel of {listing(names, last='or')}")
    for name in names:
        case = ReleaseCase(
            *(newest_of([i for i in some if i.name == name]) for some in (inventories, old))
        )
        for offer in case.wheels:
            rules = [regression.compare_release, regression.compare_wheel]
            results = checked[offer.inventory.path].results
            results[:] = (
                with_findings(one, findings_from(rules, case, offer))
                if one.subject.kind == "wheel"
                else one
                for one in results
            )
    return checked


def _check_and_take_inventory(case: WheelCase, options: Options) -> CheckedWheel:
    errors: list[str] = []
    results = check_case(case, options, errors)
    try:
        return CheckedWheel(results, wheel_inventory(case), errors)
    except DamagedError as error:
        reason = f"{case.wheel.path}: it cannot be compared, because of a member: {error}"
        return CheckedWheel(results, None, errors or [reason])


def last_release(
    session: Session, fetched: Sequence[str], house: Wheelhouse, options: Options
) -> list[Inventory]:
    """Return the inventories that `--since` names. `fetched` are the wheels of `NAME==VERSION`."""
    if (path := options.since) is None:
        return []
    if is_pin(path):
        found = inventories_in(session, fetched, house, options, [])
    elif path.endswith(".whl") or session.target.tree.is_dir(path):
        found = take_inventories(session, [path], options, only_wheels=True)
    else:
        found = [inventory for inventory in read_saved(path) if inventory.tags]
    if not found:
        raise InputError(f"{path}: no wheels in it, to compare with")
    return found
