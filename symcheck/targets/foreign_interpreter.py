"""What kind of CPython a file is, told from its bytes and the files around it."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from symcheck.errors import InputError
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.host.files import FileTree
from symcheck.host.paths import from_windows
from symcheck.packages.suffixes import CPYTHON_SUFFIX, STABLE_SUFFIX
from symcheck.packages.tags import Build, PlatformTag
from symcheck.platforms.platform import System
from symcheck.targets.interpreter import Interpreter, program_in, virtual_settings

_TAGGED = re.compile(CPYTHON_SUFFIX.encode() + rb"(?=\0)")
_STABLE = re.compile(STABLE_SUFFIX.encode() + rb"(?=\0)")
_MAX_SIZE = 1 << 28


def read_interpreter(
    tree: FileTree,
    path: str,
    executable: Image,
    system: System,
    variables: Mapping[str, str] | None = None,
) -> Interpreter:
    if executable.header.format is Format.PE:
        return _read_windows_interpreter(tree, path, system)
    core = tree.read_bytes(_core(tree, path, executable, system, variables or {}), _MAX_SIZE)
    # A debug build accepts the plain build's modules too, after its own.
    tagged = sorted(_TAGGED.finditer(core), key=lambda found: -len(found[0]))
    if tagged:
        series, flags = (int(tagged[0][1]), int(tagged[0][2])), tagged[0][3].decode()
        names = [*(found[0] for found in tagged), *sorted(_STABLE.findall(core), key=len)]
        suffixes = (*dict.fromkeys(name.decode() for name in names), ".so")
    elif b"PyUnicodeUCS" in core and b"PyCapsule_New" in core and b"PyString_FromString" in core:
        series = 2, 7
        debug = "d" if b"_Py_RefTotal" in core else ""
        flags = debug + ("mu" if b"PyUnicodeUCS4_" in core else "m")
        debian = re.findall(rb"\.\w+-linux-\w+\.so(?=\0)", core)
        suffixes = (*(name.decode() for name in debian[:1]), ".so", "module.so")
    else:
        raise InputError(f"{path} is not CPython 2.7 or newer")
    partial = Interpreter(path, series, flags, suffixes, "", "", is_foreign=True)
    prefix, standard = _home(tree, partial, (variables or {}).get("PYTHONHOME", ""))
    version = (*series, *_micro_version(tree, partial.series, core, prefix))
    return partial._replace(version=version, base_prefix=prefix, standard_library=standard)


def _read_windows_interpreter(tree: FileTree, path: str, system: System) -> Interpreter:
    """Read a Windows interpreter, whose version is in the name of its DLL."""
    home = from_windows(virtual_settings(tree, path).get("home") or posixpath.dirname(path))
    is_free = path.lower().endswith("t.exe")
    names = (re.fullmatch(rf"python(\d)(\d+){'t' * is_free}\.dll", n) for n in tree.names(home))
    core = next(filter(None, names), None)
    tag = PlatformTag.naming("win", (), system.processor.architecture)
    if core is None or tag is None:
        raise InputError(f"{path} is not CPython: there is no pythonXY.dll in {home}")
    build = Build((int(core[1]), int(core[2])), "t" * is_free)
    partial = Interpreter(
        path, build.version, build.flags, build.suffixes(tag.tag), home, f"{home}/Lib"
    )
    micro = _micro_version(tree, partial.series, tree.read_bytes(f"{home}/{core[0]}"), home)
    program = (
        path if home == posixpath.dirname(path) else program_in(home, build.version, build.flags)
    )
    return partial._replace(version=(*build.version, *micro), is_foreign=True, program=program)


def _core(
    tree: FileTree, path: str, executable: Image, system: System, variables: Mapping[str, str]
) -> str:
    """The file that holds the interpreter proper: the executable, or its libpython."""
    name = next((n for n in executable.needed if re.search(r"(^|/)libpython|/Python$", n)), None)
    if name is None:
        return path
    origin = posixpath.dirname(tree.real_path(path))
    name = name.removeprefix("@rpath/").replace("@executable_path", origin)
    if "/" in name:
        name = posixpath.join(tree.cwd, executable.expand(name, origin))
    # The last ones may need a variable to be set, which the loader's start then says.
    places = [
        *(posixpath.join(folder, name) for folder in executable.search_folders(origin)),
        *(f"{folder}/{name}" for value in variables.values() for folder in value.split(":")),
        *system.places_of(name),
        *(posixpath.join(origin, "..", folder, name) for folder in ("lib", "lib64")),
    ]
    for place in places:
        if place.startswith("/") and tree.is_file(place):
            return place
    raise InputError(f"{path} cannot start: its {name} is missing")


def _home(tree: FileTree, interpreter: Interpreter, given: str) -> tuple[str, str]:
    """The prefix and the standard library, found as CPython finds them: by os.py."""
    beside = posixpath.dirname(tree.real_path(interpreter.path))
    start = virtual_settings(tree, interpreter.path).get("home") or beside
    prefixes = (
        given.split(":")[:1] if given else (*_upwards(tree.real_path(start)), *_upwards(beside))
    )
    for prefix in prefixes:
        for name in ("lib", "lib64"):
            standard = posixpath.join(prefix, name, interpreter.library_name)
            if tree.is_file(f"{standard}/os.py") or tree.is_file(f"{standard}/os.pyc"):
                return prefix, standard
    if given and not tree.glob(prefixes[0], "lib/python*.zip"):
        raise InputError(
            f"{interpreter.path} cannot start: PYTHONHOME={given} has no standard library"
        )
    prefix = posixpath.dirname(beside)  # a slimmed image may keep it in a zip file
    return prefix, posixpath.join(prefix, "lib", interpreter.library_name)


def _upwards(folder: str) -> Iterator[str]:
    while folder.strip("/"):
        folder = posixpath.dirname(folder)
        yield folder


def _micro_version(tree: FileTree, series: str, core: bytes, prefix: str) -> tuple[int, ...]:
    pattern = re.compile(re.escape(series).encode() + rb'\.(\d{1,2})[abrc\d+]*["\0]')
    headers = tree.glob(prefix, f"include/python{series}*/patchlevel.h")
    texts = (*map(tree.read_bytes, headers), core)
    found = next(filter(None, map(pattern.search, texts)), None)
    return (int(found[1]),) if found else ()
