"""Which CPython is meant, and what kind of build it is."""

import os
import posixpath
import sys
from collections.abc import Mapping
from typing import NamedTuple

from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.host.journal import noted
from symcheck.host.paths import native, ours
from symcheck.host.variables import for_child, own_variables
from symcheck.targets import probe

_PROBE_SECONDS = 30


class Interpreter(NamedTuple):
    path: str  # as it is started, which for a virtual environment is a link
    version: tuple[int, ...]
    abi_flags: str  # d: debug, m: pymalloc, u: wide unicode, t: free-threaded
    suffixes: tuple[str, ...]  # of extension modules, in the order that import tries them
    base_prefix: str
    standard_library: str
    is_foreign: bool = False  # it lies in another root, so its path means nothing on this machine
    built_in: tuple[str, ...] = ()  # the modules in its executable; empty if they are not known
    program: str = ""  # what really runs, if that is another file: Windows' venv has a launcher

    @property
    def is_for_windows(self) -> bool:
        return ".pyd" in self.suffixes

    @property
    def standard_folders(self) -> tuple[str, str]:
        """The folders of the standard library's sources and of its compiled modules."""
        dynamic = f"{self.standard_library}/lib-dynload"
        own = f"{self.base_prefix}/DLLs" if self.is_for_windows else dynamic
        return self.standard_library, own

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    @property
    def series(self) -> str:
        return ".".join(map(str, self.version[:2]))

    @property
    def library_name(self) -> str:
        """The name of its folder in lib."""
        return f"python{self.series}t" if "t" in self.abi_flags else f"python{self.series}"

    @property
    def unicode_width(self) -> int | None:
        """2 or 4 bytes; None from Python 3.3, where there is no such choice."""
        if self.version >= (3, 3):
            return None
        return 4 if "u" in self.abi_flags else 2


def active_python(variables: Mapping[str, str]) -> str:
    """The active virtual or conda environment, else the `python` on PATH."""
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        folder = ours(variables.get(name, ""))
        if folder and _python_in_folder(folder):
            return variables[name]
        # A conda environment need not have a Python at all.
        if folder and (name == "VIRTUAL_ENV" or disk.islink(f"{folder}/bin/python")):
            raise InputError(
                f"{name} names {folder}, but {_what_is_gone(folder)}; make that environment "
                "again, deactivate it, or name another with --python"
            )
    return _on_path("python", variables) or _on_path("python3", variables) or sys.executable


def _what_is_gone(folder: str) -> str:
    python = f"{folder}/bin/python"
    if disk.islink(python):
        return f"its bin/python is a link to {disk.realpath(python)}, which is gone"
    return "it has no bin/python" if disk.isdir(folder) else "there is no such folder"


def find_interpreter(python: str | None, variables: Mapping[str, str]) -> Interpreter:
    """Probe an executable, a command on PATH or an environment's folder. None is our own."""
    path = executable_of(python, variables)
    facts = (
        probe.facts() | {"executable": path} if _is_own_build(path) else _facts_of(path, variables)
    )
    if facts["implementation"] != "cpython":
        raise InputError(f"{path} is {facts['implementation']}, and only CPython is supported")
    version = tuple(map(int, facts["version"].split(".")))
    if version < (2, 7):
        raise InputError(f"{path} is Python {facts['version']}; the oldest supported is 2.7")
    base, executable = ours(facts["base_prefix"]), ours(facts["executable"]) or path
    is_launcher = os.name == "nt" and not executable.startswith(f"{base}/python")
    return Interpreter(
        executable,
        version,
        facts["abi_flags"],
        tuple(facts["suffixes"].split()),
        base,
        ours(facts["standard_library"]),
        built_in=tuple(facts["built_in"].split()),
        program=program_in(base, version, facts["abi_flags"]) if is_launcher else "",
    )


def _is_own_build(path: str) -> bool:
    """Whether it is our interpreter, or that of another environment made from the same one."""
    if path == (own := ours(sys.executable)) or disk.realpath(path) != disk.realpath(own):
        return path == own
    homes = (virtual_settings(FileTree("/"), one).get("home") for one in (path, own))
    return len(set(homes)) == 1


def program_in(home: str, version: tuple[int, ...], abi_flags: str) -> str:
    """Return the interpreter that a Windows virtual environment's launcher starts."""
    return (
        f"{home}/python{version[0]}.{version[1]}t.exe" if "t" in abi_flags else f"{home}/python.exe"
    )


def executable_of(python: str | None, variables: Mapping[str, str]) -> str:
    return ours(sys.executable) if python is None else _executable(ours(python), variables)


def _executable(python: str, variables: Mapping[str, str]) -> str:
    if disk.isdir(python) and ("/" in python or _python_in_folder(python)):
        found = _python_in_folder(python)
        if not found:
            raise InputError(f"no Python interpreter in {python}: {_what_is_gone(python)}")
    else:
        found = python if "/" in python else _on_path(python, variables) or python
        if disk.isdir(found):
            return _executable(f"./{found}", variables)
        if not disk.isfile(found):
            raise InputError(f"no such interpreter: {python}")
    return disk.abspath(found)


def _python_in_folder(folder: str) -> str | None:
    names: tuple[str, ...] = ("bin/python", "bin/python3", "bin/python2", "python", "python3")
    names += ("Scripts/python.exe", "python.exe")
    return next(filter(disk.isfile, (posixpath.join(folder, name) for name in names)), None)


def _on_path(command: str, variables: Mapping[str, str]) -> str | None:
    name = command + (".exe" if os.name == "nt" and not command.endswith(".exe") else "")
    paths = (posixpath.join(ours(folder), name) for folder in os.get_exec_path(variables) if folder)
    # Windows has a python.exe that only opens its store.
    found = (path for path in paths if disk.isfile(path) and "/Microsoft/WindowsApps/" not in path)
    return next(filter(disk.is_executable, found), None)


def virtual_settings(tree: FileTree, executable: str) -> dict[str, str]:
    scripts = posixpath.dirname(executable)
    above = posixpath.dirname(scripts)
    text = tree.read_text(f"{scripts}/pyvenv.cfg") or tree.read_text(f"{above}/pyvenv.cfg")
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip().lower(): value.strip() for key, equals, value in pairs if equals}


def _facts_of(path: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Probe an interpreter. For a virtualenv of Python 2, probe its base interpreter."""
    settings = virtual_settings(FileTree("/"), path)
    base = settings.get("base-executable")
    if base and settings.get("version_info", "").startswith("2."):
        return _run_probe(base, variables) | {"executable": path}
    if _is_shim(path) and variables == own_variables():
        return dict(_chosen_by(path))
    return _run_probe(path, variables)


def _is_shim(path: str) -> bool:
    """Whether it is a script that chooses a Python, as pyenv's and asdf's do by the folder."""
    return FileTree("/").read_bytes(path, 2) == b"#!"


@noted
def _chosen_by(shim: str) -> tuple[tuple[str, str], ...]:
    """Probe a shim, whose answer can change while its file does not."""
    return tuple(_run_probe(shim, own_variables()).items())


def _run_probe(path: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Run the probe, with the loader's variables only if it fails without them."""
    bare = for_child(variables, lambda _: False)
    with_folders = for_child(variables, posixpath.isabs)
    try:
        return _probe_once(path, bare)
    except InputError:
        if with_folders == bare:
            raise
        return _probe_once(path, with_folders)


def _probe_once(path: str, variables: Mapping[str, str]) -> dict[str, str]:
    import subprocess

    try:
        with open(probe.__file__, encoding="utf-8") as source:
            done = subprocess.run(
                [native(path), "-S", "-E", "-B", "-c", source.read()],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=None if _is_shim(path) else "/",
                env=variables,
                timeout=_PROBE_SECONDS,
            )
    except OSError as error:
        raise InputError(f"cannot run {path}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{path} gave no answer in {_PROBE_SECONDS} seconds") from None
    pairs = (item.partition("=") for item in os.fsdecode(done.stdout).split("\0")[1:])
    facts = {key: value for key, _, value in pairs}
    if done.returncode or facts.keys() != probe.facts().keys():
        complaint = os.fsdecode(done.stderr).strip().partition("\n")[0][:200]
        raise InputError(": ".join(filter(None, (f"{path} is not a working Python", complaint))))
    return facts
