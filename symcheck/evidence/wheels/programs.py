"""Why a compiled program in a wheel would not start once it is installed."""

import posixpath
import stat
from collections.abc import Iterator

from symcheck.context.wheel_case import WheelCase
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_library_name


def without_permission(case: WheelCase) -> list[str]:
    """Return the programs in a `bin` folder that pip installs with no right to execute them."""
    found = [
        name
        for name in _programs(case)
        if posixpath.dirname(case.paths[name]).endswith("/bin")
        if not case.wheel.members[name].external_attr >> 16 & stat.S_IXUSR
    ]
    return found if found and not case.package_imports.sources.mentions("chmod") else []


def out_of_reach(case: WheelCase) -> Iterator[tuple[str, list[str]]]:
    """Yield each script with the wheel's own libraries that it does not find from where it lands.

    A program elsewhere may be started by Python code that sets the search path.
    """
    for name in (name for name in _programs(case) if ".data/scripts/" in name):
        if name not in case.images:
            continue
        image, origin = case.images[name], posixpath.dirname(case.paths[name])
        lost = []
        for needed in filter(case.ships, image.needed):
            base = needed.removeprefix("@rpath/")
            searched = (f"{folder}/{base}" for folder in image.search_folders(origin))
            places = [image.expand(needed, origin)] if "/" in base else searched
            if not (case.is_standard(needed) or any(map(case.target.tree.is_file, places))):
                lost.append(posixpath.basename(needed))
        if lost:
            yield name, lost


def _programs(case: WheelCase) -> list[str]:
    is_posix = case.tags.machines and case.tags.format is not Format.PE
    return [name for name in case.headers if is_posix and not is_library_name(name)]
