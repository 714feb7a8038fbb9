"""Checks the wheels of one run, each with the others and with what `--fetch` brings."""

from collections.abc import Sequence
from contextlib import ExitStack

from symcheck.checks.options import Options
from symcheck.checks.sessions import refuse_to_verify
from symcheck.checks.subjects import is_pin
from symcheck.checks.wheels.wheel import check_wheel
from symcheck.context.session import Session
from symcheck.errors import InputError
from symcheck.judging.verdicts import not_examined
from symcheck.packages.wheelhouse import Wheelhouse, open_wheelhouse
from symcheck.report.inventory import Inventory
from symcheck.report.types import Result, Subject

Checked = tuple[dict[str, list[Result]], tuple[Inventory, ...]]


def check_wheels(
    session: Session, subjects: Sequence[str], options: Options, errors: list[str]
) -> Checked:
    """Return the results of each wheel or `NAME==VERSION`, and any inventories to compare."""
    pins = list(filter(is_pin, (*subjects, options.since or "")))
    if pins and not options.fetch:
        raise InputError(f"{pins[0]}: a release is downloaded only with `--fetch`")
    paths: dict[str, str | None] = {subject: subject for subject in subjects}
    old: list[str] = []
    with open_wheelhouse(options.wheels) as house, ExitStack() as stack:
        house.offer_neighbours(subject for subject in subjects if subject not in pins)
        if options.fetch and (pins or not options.verify):
            refuse_to_verify(options, "what was fetched")
            from symcheck.checks.wheels.fetched import fetch_companions, fetch_release, index_for

            index, target = stack.enter_context(index_for(session.target, options)), session.target
            paths |= {s: fetch_release(index, s, target, house) for s in subjects if s in pins}
            old = fetch_companions(
                index, list(filter(None, paths.values())), target, house, options
            )
        found = list(dict.fromkeys(filter(None, paths.values())))
        results, inventories = _check_found(session, found, old, house, options, errors)
    reason = f"the index has no wheel of it for {session.target.stands_in_for or 'this Python'}"
    return {
        subject: results.get(path, [])
        if path
        else [not_examined(Subject(subject, "wheel"), reason)]
        for subject, path in paths.items()
    }, inventories


def _check_found(
    session: Session,
    paths: Sequence[str],
    old: Sequence[str],
    house: Wheelhouse,
    options: Options,
    errors: list[str],
) -> Checked:
    if len(paths) == 1 and options.since is None:
        try:
            return {paths[0]: check_wheel(session, paths[0], house, options, errors)}, ()
        except InputError as error:
            errors.append(str(error))
            return {}, ()
    from symcheck.checks.wheels.release import check_release, last_release

    before = last_release(session, old, house, options) if paths else []
    checked = check_release(session, paths, before, house, options, errors)
    inventories = tuple(wheel.inventory for wheel in checked.values() if wheel.inventory)
    return {path: wheel.results for path, wheel in checked.items()}, inventories
