"""Where Qt's platform plugins are installed, and what they need."""

from symcheck.context.log_case import LogCase
from symcheck.search.qt_bindings import BINDINGS
from symcheck.targets.target import Target

# What the `xcb` plugin needs, and a machine without a desktop lacks.
X11_LIBRARIES = (
    *("libxcb-cursor", "libxcb-icccm", "libxcb-image", "libxcb-keysyms", "libxcb-render-util"),
    *("libxcb-shape", "libxcb-xinerama", "libxkbcommon-x11"),
)
_IN_CONDA = {"lib/qt6/plugins": "6", "plugins": "5"}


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
