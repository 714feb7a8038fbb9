"""The environment inside another machine's file tree. Nothing in it is run."""

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from symcheck.errors import DamagedError, InputError
from symcheck.formats.image import Image
from symcheck.formats.reader import Reader
from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.host.layered_files import LayeredTree, Root
from symcheck.host.machine import shared_folders, this_machine
from symcheck.host.paths import native
from symcheck.packages.suffixes import cpython_suffix
from symcheck.platforms.registry import platform_of, stand_in_program
from symcheck.targets.foreign_interpreter import read_interpreter
from symcheck.targets.import_path import ImportPath, read_import_path
from symcheck.targets.interpreter import Interpreter
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.host.images.reading import Settings

# An image that has a virtual or conda environment in one of these puts it first on its PATH.
_ENVIRONMENTS = ("/opt/venv", "/venv", "/.venv", "/app/.venv", "/app/venv", "/opt/conda")
_PATH = (*(f"{e}/bin" for e in _ENVIRONMENTS), "/usr/local/bin", "/usr/bin", "/bin")
_PYTHON = re.compile(r"python(\d?)(?:\.(\d+))?t?")


def discover_in(
    root: str | Root,
    python: str | None,
    reader: Reader,
    visible: Sequence[str] = (),
    settings: "Settings | None" = None,
    extra: Mapping[str, str] | None = None,
) -> Target:
    """Return the target inside a folder or an image, with some `extra` variables.

    `visible` are paths of this machine to show in it. A root with glibc and no Python gives an
    environment whose system `lacks_python`.
    """
    name, cwd = (
        root if isinstance(root, str) else root.name,
        settings and settings.working_directory,
    )
    bare = LayeredTree(disk.realpath(root) if isinstance(root, str) else root, cwd=cwd or None)
    shown = [path for path in visible if disk.exists(path) and not _under(name, path)]
    if isinstance(root, str) and bare.root.name != "/" and any(_under(root, p) for p in visible):
        shown.append(root)  # so that its files can be named with the prefix too
    layers = dict.fromkeys(layer for path in shown for layer in _layers(bare, path))
    tree = LayeredTree(bare.root, list(layers), cwd or None)
    variables = {**(settings.variables if settings else {}), **(extra or {})}
    folders = _program_folders(bare, variables, settings.program if settings else "")
    if python is None:
        path = _default_python(bare, reader, folders)
    else:
        path = _named_python(bare, name, python, folders)
    if path is None:
        return replace(_without_python(tree, bare, reader, visible), variables=variables)
    executable = _program(bare, reader, path)
    if executable is None:
        raise InputError(f"{path} in {name} is not an ELF program: name the interpreter itself")
    platform, system = platform_of(tree, executable.header, this_machine())
    interpreter = read_interpreter(tree, path, executable, system, variables)
    user_site = {"PYTHONNOUSERSITE": "1"}  # a bare tree does not say who will use it
    if home := variables.get("HOME") or (settings and settings.home):
        user_site = {"PYTHONUSERBASE": f"{home}/.local"}
    import_path = read_import_path(tree, interpreter, {**user_site, **variables})
    target = Target(
        platform, system, tree, reader, interpreter, import_path, variables, shared_folders(), ()
    )
    if python or extra or not settings:
        return target
    return replace(target, doubt=_doubt_about(bare, folders, settings.program))


def _program_folders(tree: FileTree, variables: Mapping[str, str], program: str) -> list[str]:
    """Return the folders to look for Python in: beside the image's own program, then its PATH."""
    # `uv run` uses the environment in the working directory.
    own = f"{tree.cwd}/.venv/bin" if program.rpartition("/")[2] == "uv" else ""
    is_python = tree.exists(f"{posixpath.dirname(program)}/../pyvenv.cfg") or "python" in program
    own = own or (posixpath.dirname(program) if is_python else "")
    listed = filter(None, (own, *variables.get("PATH", "").split(":")))
    return [*map(tree.absolute, listed), *_PATH]


def _doubt_about(tree: FileTree, folders: Sequence[str], program: str) -> str:
    """Return why a container may not start as its configuration says; empty if it will."""
    places = [program] if "/" in program else [f"{folder}/{program}" for folder in folders]
    script = tree.read_text(next(filter(tree.is_file, places), ""), 1 << 16) if program else ""
    code = re.sub(r"(?m)^\s*#.*", "", script) if re.match(r"#!.*sh\b", script) else ""
    sets_up = re.search(
        r"\b(?:LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|PATH)=|(?<![a-z])activate", code
    )
    return f"{program} sets up the environment: pass `--python` or `--env`" if sets_up else ""


def path_in(root: str, path: str) -> str:
    """How the root's own programs spell a path of this machine. One outside it stays as it is."""
    return _under(root, path) or path


def _under(root: str, path: str) -> str | None:
    """Return a path as the root spells it, or None if it lies outside the root."""
    parts = posixpath.join(disk.getcwd(), path).split("/")
    for count in range(1, len(parts) + 1):
        if disk.realpath("/".join(parts[:count]) or "/") == disk.realpath(root):
            rest = "/".join(parts[count:])
            if not posixpath.normpath(rest).startswith(".."):
                return "/" + rest
    return None


def _layers(bare: LayeredTree, path: str) -> Iterator[tuple[str, str]]:
    """Yield the layers that show a path in the root, both as spelled and as resolved."""
    host = disk.realpath(path)
    for spelling in (disk.abspath(path), host):
        yield _real_as_far_as_it_goes(bare, spelling), host


def _real_as_far_as_it_goes(tree: FileTree, path: str) -> str:
    if path == "/" or tree.is_dir(path):
        return tree.real_path(path)
    parent, name = posixpath.split(path)
    return posixpath.join(_real_as_far_as_it_goes(tree, parent), name)


def _named_python(tree: FileTree, root: str, python: str, folders: Sequence[str]) -> str:
    places = [_under(root, python), posixpath.join(tree.start or "/", python)]
    if "/" not in python:
        places = [*(f"{folder}/{python}" for folder in folders), *places]
    for place in filter(None, places):
        inside = (found for name in ("bin", "") for found in _pythons(tree, f"{place}/{name}"))
        if found := place if tree.is_file(place) else next(inside, None):
            return posixpath.normpath(found)
    raise InputError(f"no such interpreter in {root}: {python}")


def _default_python(tree: FileTree, reader: Reader, first: Sequence[str]) -> str | None:
    folders = [*first, *tree.glob("/opt", "*/bin"), *tree.glob("/opt/python", "cp*/bin")]
    for folder in folders:
        if path := next((p for p in _pythons(tree, folder) if _program(tree, reader, p)), None):
            return path
        if tree.is_file(f"{folder}/../pyvenv.cfg") and not tree.exists(f"{folder}/python"):
            raise InputError(
                f"{folder}/python cannot start: it is a link to a Python that is not in this "
                "tree; make the environment with one that is"
            )
    return None


def _pythons(tree: FileTree, folder: str) -> list[str]:
    """Return a folder's interpreters: `python3`, then `python`, then the newest."""

    def rank(name: re.Match[str]) -> tuple[object, ...]:
        return name[0] == "python3", name[0] == "python", name[1], int(name[2] or 0), not name[2]

    names = sorted(filter(None, map(_PYTHON.fullmatch, tree.names(folder))), key=rank)
    return list(filter(tree.is_file, (posixpath.join(folder, name[0]) for name in reversed(names))))


def _program(tree: FileTree, reader: Reader, path: str) -> Image | None:
    try:
        return reader.read(tree.locate(path))
    except (OSError, DamagedError):
        return None


def _without_python(
    tree: FileTree, bare: LayeredTree, reader: Reader, visible: Sequence[str]
) -> Target:
    path = stand_in_program(bare, partial(_program, bare, reader))
    if path is None:
        raise InputError(f"{bare.root.name} has neither a Python nor a C library")
    platform, system = platform_of(tree, reader.header(bare.locate(path)), this_machine())
    interpreter = _assumed_interpreter(path, visible)
    import_path = ImportPath("/usr", {}, ("/usr/lib/site-packages",), (), {})
    system = system.without_python()
    return Target(
        platform, system, tree, reader, interpreter, import_path, {}, shared_folders(), ()
    )


def _assumed_interpreter(path: str, visible: Sequence[str]) -> Interpreter:
    """Assume the Python that the first tagged file is named for, else one like our own."""
    if tag := next(filter(None, map(cpython_suffix, visible)), None):
        version, flags, own = tag.version, tag.flags, [tag.text]
    else:
        version, flags, own = (sys.version_info.major, sys.version_info.minor), "", []
    suffixes = (*own, ".abi3.so", ".so")
    return Interpreter(path, version, flags, suffixes, "/usr", "/usr/lib/python", is_foreign=True)


def with_neighbours(reader: Reader, path: str) -> list[str]:
    """The file, and the folders that it searches beside itself: those are shipped with it."""
    try:
        image = reader.read(native(path))
    except (OSError, ValueError, DamagedError):
        return [path]
    folders = image.search_folders(posixpath.dirname(disk.abspath(path)))
    relative = (folder for folder in folders if folder not in image.search_path)
    return [path, *map(posixpath.normpath, relative)]
