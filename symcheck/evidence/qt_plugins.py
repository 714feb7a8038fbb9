"""Qt's bindings, and where their platform plugins are installed."""

import re
from collections.abc import Iterable

from symcheck.evidence.log_case import LogCase
from symcheck.targets.target import Target

# Each binding's major version of Qt.
BINDINGS = {"PyQt6": "6", "PySide6": "6", "PyQt5": "5", "PySide2": "5"}
# What the `xcb` plugin needs, and a machine without a desktop lacks.
X11_LIBRARIES = (
    *("libxcb-cursor", "libxcb-icccm", "libxcb-image", "libxcb-keysyms", "libxcb-render-util"),
    *("libxcb-shape", "libxcb-xinerama", "libxkbcommon-x11"),
)
_IN_CONDA = {"lib/qt6/plugins": "6", "plugins": "5"}


def without_other_bindings(user: str, paths: Iterable[str]) -> list[str]:
    """A binding uses Qt's private interface, so it fits only the Qt that it comes with."""
    own = _binding_of(user)
    return [path for path in paths if _binding_of(path) in (None, own)] if own else list(paths)


def _binding_of(path: str) -> str | None:
    found = re.search(rf"(?:^|-packages/)({'|'.join(BINDINGS)})/", path)
    return found[1] if found else None


def installed_plugins(target: Target, case: LogCase) -> list[str]:
    """The files that the logged plugin may be. Qt names no folder unless it was given one."""
    tree, ending = target.tree, f"platforms/{case.library}"
    if case.path:
        return [case.path] if tree.is_file(case.path) else []
    used = [name for name in BINDINGS if name in case.clues.packages_imported] or BINDINGS
    majors = {BINDINGS[name] for name in used if case.error.version in (None, BINDINGS[name])}
    folders = (target.find_module(name) for name in used if BINDINGS[name] in majors)
    places = [place for folder in folders if folder for place in tree.glob(folder, "Qt*/plugins")]
    if target.is_conda and not places:
        places = [f"{target.prefix}/{at}" for at, major in _IN_CONDA.items() if major in majors]
    return list(filter(tree.is_file, (f"{place}/{ending}" for place in places)))
