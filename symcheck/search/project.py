"""The project that a file was built in: its libraries, objects and sources."""

import posixpath
from collections.abc import Iterator
from itertools import islice

from symcheck.formats.names import is_library_name
from symcheck.targets.target import Target

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".f", ".f90", ".F90")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".cuh")
_KEPT_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".o", ".a", "/compile_commands.json")
_TOP_MARKERS = (".git", "pyproject.toml", "setup.py")
_BUILD_MARKERS = ("CMakeLists.txt", "meson.build", "Makefile")
_SIBLINGS = ("lib", "lib64", "libs", "vendor", "third_party", "deps")
_OF_TESTS = {"test", "tests", "mock", "mocks"}
_MAX_LEVELS_UP, _MAX_FOLDERS = 5, 3000


def project_root(target: Target, folder: str) -> str:
    """The nearest folder above that looks like a project's top; else the folder itself."""
    tree = target.tree
    above = [
        f for f in islice(_ancestors(folder), _MAX_LEVELS_UP) if f not in target.shared_folders
    ]

    def marked(markers: tuple[str, ...]) -> list[str]:
        return [f for f in above if any(tree.exists(f"{f}/{marker}") for marker in markers)]

    started_in = [f for f in above if f == tree.cwd]
    return (marked(_TOP_MARKERS)[:1] or marked(_BUILD_MARKERS)[-1:] or started_in or [folder])[0]


def build_systems(target: Target, folder: str) -> tuple[str, ...]:
    if is_installed(target, folder):
        return ()
    top = project_root(target, folder)
    markers = {"setuptools": "setup.py", "cmake": "CMakeLists.txt", "meson": "meson.build"}
    return tuple(name for name, file in markers.items() if target.tree.exists(f"{top}/{file}"))


def is_installed(target: Target, path: str) -> bool:
    real = target.tree.real_path
    sites = target.import_path.site_packages
    return any(f"{real(path)}/".startswith(f"{real(site)}/") for site in sites)


def project_files(target: Target, folder: str) -> list[str]:
    """Return the sources, objects and libraries of a project; none if it is installed."""
    tree = target.tree
    if is_installed(target, folder):
        return []
    if folder in target.shared_folders:
        paths = [posixpath.join(folder, name) for name in tree.names(folder)]
    else:
        siblings = (f"{posixpath.dirname(folder)}/{name}" for name in _SIBLINGS)
        tops = [folder, project_root(target, folder)]
        tops += [] if posixpath.dirname(folder) in target.shared_folders else siblings
        paths = [path for top in dict.fromkeys(tops) for path in _walk(target, top)]
    kept = (
        p for p in paths if p.endswith(_KEPT_SUFFIXES) or is_library_name(posixpath.basename(p))
    )
    return [path for path in dict.fromkeys(kept) if not _is_for_tests(path, folder)]


def _is_for_tests(path: str, folder: str) -> bool:
    """Whether a path is a test's source, which may define a mock of the missing function."""
    is_source = path.endswith(SOURCE_SUFFIXES)
    return is_source and not _OF_TESTS.isdisjoint(posixpath.relpath(path, folder).split("/"))


def _walk(target: Target, top: str) -> Iterator[str]:
    for parent, folders, names in islice(target.tree.walk(top), _MAX_FOLDERS):
        if parent != top and ("pyvenv.cfg" in names or "conda-meta" in folders):
            folders.clear()  # some other environment
            continue
        folders[:] = [f for f in folders if f != "node_modules" and (f[0] != "." or f == ".libs")]
        yield from (f"{parent}/{name}" for name in names)


def _ancestors(folder: str) -> Iterator[str]:
    while folder != "/":
        yield folder
        folder = posixpath.dirname(folder)
