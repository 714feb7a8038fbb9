"""The target's sys.path, worked out from its files as `site` would, but running none of them."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.host.paths import from_windows
from symcheck.targets.interpreter import Interpreter, virtual_settings
from symcheck.targets.site_folders import SiteFolders


class ImportPath(NamedTuple):
    prefix: str
    settings: Mapping[str, str]  # pyvenv.cfg; empty outside a virtual environment
    site_packages: tuple[str, ...]  # the first is where an installer would put a wheel
    folders: tuple[str, ...]  # all of sys.path
    editable: Mapping[str, str]  # packages that an import hook maps to a source folder
    redirects: Mapping[str, str] = {}  # modules that one maps to a file, ahead of sys.path
    hooks: tuple[str, ...] = ()  # the lines of .pth files that run code
    archives: tuple[str, ...] = ()  # zip files and eggs on sys.path, which we do not look into
    bundles: tuple[str, ...] = ()  # folders of installed packages that are checked as a whole


def read_import_path(
    tree: FileTree, interpreter: Interpreter, variables: Mapping[str, str]
) -> ImportPath:
    settings = virtual_settings(tree, interpreter.path)
    scripts = posixpath.dirname(interpreter.path)
    prefix = posixpath.dirname(scripts) if settings else interpreter.base_prefix
    own = list(_site_folders(tree, prefix, interpreter))
    candidates = list(own) if settings else []
    if settings.get("include-system-site-packages", "true").lower() == "true":
        if not variables.get("PYTHONNOUSERSITE"):
            candidates.append(_user_site(interpreter, variables))
        candidates += _site_folders(tree, interpreter.base_prefix, interpreter)
    sites = _distinct(tree, candidates)

    listed, is_windows = variables.get("PYTHONPATH"), interpreter.is_for_windows
    entries = listed.split(";" if is_windows else ":") if listed else []
    # An empty entry stands for the working directory.
    folders = [tree.absolute((from_windows(f) if is_windows else f) or ".") for f in entries]
    folders += interpreter.standard_folders
    added = SiteFolders(tree)
    for site in sites:
        added.add(site)
    home = next((site for site in sites if site in own), own[0])
    # An installer would make the first, if it is not there yet.
    existing = _distinct(tree, [home, *sites, *added.sites])
    return ImportPath(
        prefix,
        settings,
        tuple(dict.fromkeys((home, *existing))),
        tuple(_distinct(tree, [*folders, *added.folders], may_be_closed=True)),
        added.editable,
        added.redirects,
        tuple(added.hooks),
        tuple(path for path in (*folders, *added.folders) if path.endswith((".zip", ".egg"))),
    )


def _user_site(interpreter: Interpreter, variables: Mapping[str, str]) -> str:
    """Return the user's site-packages (CPython: Lib/site.py, _get_path)."""
    base = variables.get("PYTHONUSERBASE")
    if interpreter.is_for_windows:
        base = from_windows(base or f"{variables.get('APPDATA', '~')}/Python")
        return f"{base}/Python{interpreter.series.replace('.', '')}/site-packages"
    if ".framework/" in interpreter.standard_library:
        base = base or disk.expanduser(f"~/Library/Python/{interpreter.series}")
        return f"{base}/lib/python/site-packages"
    return f"{base or disk.expanduser('~/.local')}/lib/{interpreter.library_name}/site-packages"


def _site_folders(tree: FileTree, prefix: str, interpreter: Interpreter) -> Iterator[str]:
    """Yield a prefix's site folders. Distributions keep pip's apart, in /usr/local."""
    name, standard = interpreter.library_name, interpreter.standard_library
    if interpreter.is_for_windows:
        yield f"{prefix}/Lib/site-packages"
        return
    if prefix == "/usr" and "dist-packages" in tree.read_text(f"{standard}/site.py"):
        yield f"/usr/local/lib/{name}/dist-packages"
        yield f"/usr/lib/python{interpreter.version[0]}/dist-packages"
        yield f"/usr/lib/{name}/dist-packages"
        return
    if standard.endswith(f"/lib64/{name}"):
        if prefix == "/usr":
            yield from _site_folders(tree, "/usr/local", interpreter)
        yield f"{prefix}/lib64/{name}/site-packages"
    yield f"{prefix}/lib/{name}/site-packages"


def _distinct(tree: FileTree, folders: list[str], *, may_be_closed: bool = False) -> list[str]:
    by_place: dict[str, str] = {}
    for folder in folders:
        if tree.is_dir(folder) or (may_be_closed and not tree.may_read(folder)):
            by_place.setdefault(tree.real_path(folder), folder)
    return list(by_place.values())
