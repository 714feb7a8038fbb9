"""Says what wheels and shared objects hold and need, and judges none of it."""

from collections.abc import Sequence

from symcheck.checks.core.file import require_readable
from symcheck.checks.core.roots import libraries_under, shared_objects
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.checks.wheels.parallel import for_each_wheel
from symcheck.checks.wheels.uploads import uploads_in
from symcheck.context.session import Session
from symcheck.context.wheel_case import WheelCase
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.wheels.inventory import file_inventory, wheel_inventory
from symcheck.host.paths import native, ours
from symcheck.packages.wheelhouse import Wheelhouse, open_wheelhouse
from symcheck.report.inventory import Inventory


def inventories_of(subjects: Sequence[str], options: Options) -> list[Inventory]:
    if not subjects:
        raise InputError("nothing to show: no target was given")
    with open_session(options) as session:
        found = take_inventories(session, list(map(ours, subjects)), options)
    if not found:
        raise InputError(f"{', '.join(subjects)}: no shared objects or wheels there")
    return found


def take_inventories(
    session: Session, subjects: Sequence[str], options: Options, *, only_wheels: bool = False
) -> list[Inventory]:
    """Return the inventory of each wheel and file. Raise InputError if any cannot be read."""
    target, errors = session.target, list[str]()
    wheels: list[str] = []
    files: list[str] = []
    for subject in subjects:
        uploads = uploads_in(target.tree, subject)
        wheels += uploads.wheels
        if target.tree.is_dir(subject):
            paths = dict.fromkeys(libraries_under(target, subject, errors))
            files += (
                file.path for file in shared_objects(target, paths, errors) if file.header.is_linked
            )
        elif not any(uploads):
            files.append(subject)
    with open_wheelhouse(()) as house:
        found = inventories_in(session, list(dict.fromkeys(wheels)), house, options, errors)
    others = (_of_file(session, path) for path in dict.fromkeys(() if only_wheels else files))
    return [*found, *others]


def inventories_in(
    session: Session, wheels: Sequence[str], house: Wheelhouse, options: Options, errors: list[str]
) -> list[Inventory]:
    """Return each wheel's inventory. Raise InputError if that fails, or there are `errors`."""
    found = for_each_wheel(session, wheels, house, options, errors, _of_wheel)
    if errors:
        raise InputError("; ".join(errors))
    return list(found.values())


def _of_wheel(case: WheelCase, _: Options) -> Inventory:
    try:
        return wheel_inventory(case)
    except DamagedError as error:
        raise InputError(f"{case.wheel.path}: a member cannot be read: {error}") from None


def _of_file(session: Session, path: str) -> Inventory:
    require_readable(session, path)
    try:
        return file_inventory(path, session.target.reader.read(native(path)))
    except DamagedError as error:
        raise InputError(f"{path}: {error}") from None
