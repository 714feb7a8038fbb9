"""Puts one question to a real loader and to the simulation, and compares the answers."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from symcheck.errors import InputError
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.host.layered_files import LayeredTree
from symcheck.host.machine import this_machine
from symcheck.platforms.linux.loader import LinuxLoader
from symcheck.platforms.linux.system import read_system
from tests.formats.writer import Library
from tests.toolchain import require, unavailable

# Each argument is a mode and a name. Each answer is one line: the error, or the new objects.
_HOST = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
static const void *seen[999];
static int count;
static int show(struct dl_phdr_info *object, size_t size, void *aloud) {
    for (int i = 0; i < count; i++) if (seen[i] == object->dlpi_phdr) return 0;
    seen[count++] = object->dlpi_phdr;
    if (aloud) printf("\t%s", object->dlpi_name);
    return 0;
}
int main(int argc, char **argv) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setvbuf(stdout, 0, _IOLBF, 0);
    dl_iterate_phdr(show, 0);
    puts("started");
    for (int i = 1; i < argc; i += 2) {
        int mode = strstr(argv[i], "lazy") ? RTLD_LAZY : RTLD_NOW;
        if (dlopen(argv[i + 1], strstr(argv[i], "global") ? mode | RTLD_GLOBAL : mode)) {
            printf("loads");
            dl_iterate_phdr(show, "");
            puts("");
        } else printf("fails\t%s\n", dlerror());
    }
    _exit(0);
}
"""
# Static, so that the LD_* variables are left to the program that it starts.
_ENTER = r"""
#define _GNU_SOURCE
#include <sched.h>
#include <unistd.h>
int main(int argc, char **argv) {
    if (geteuid()) unshare(CLONE_NEWUSER);
    if (chroot(argv[1]) || chdir(argv[2])) return 99;
    execv(argv[3], argv + 3);
    return 98;
}
"""
_NO_CHROOT = 99


class Platform(NamedTuple):
    compiler: tuple[str, ...] = ("gcc",)
    machine: str = "x86_64"
    root: str = "/"  # entered with chroot, unless there is an emulator
    emulator: str | None = None


GLIBC = Platform(machine=os.uname().machine)
MUSL = GLIBC._replace(compiler=("musl-gcc",))
AARCH64 = Platform(("aarch64-linux-gnu-gcc",), "aarch64", "/usr/aarch64-linux-gnu", "qemu-aarch64")
I686 = Platform(("i686-linux-gnu-gcc",), "i686", "/usr/i686-linux-gnu", "qemu-i386")


class Answer(NamedTuple):
    verdict: str
    error: str | None = None
    loaded: frozenset[str] = frozenset()


class Case(NamedTuple):
    """`outcome` is a verdict, or words from the error, or a file that must end up loaded."""

    outcome: str
    files: dict
    steps: tuple = ("./m.so",)
    host: tuple = ()
    variables: dict | None = None


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


class Programs:
    """Compiles each program once."""

    def __init__(self, folder):
        self._folder, self._built = Path(folder), {}

    def host(self, platform, flags):
        return self._build(_HOST, *platform.compiler, *flags, "-ldl")

    def prefix(self, platform):
        """Its root for the emulator, which would otherwise fall back on this machine's cache."""
        prefix = self._folder / platform.machine
        if not prefix.exists():
            (prefix / "etc").mkdir(parents=True)
            (prefix / "etc/ld.so.cache").touch()
            (prefix / "lib").symlink_to(f"{platform.root}/lib")
        return prefix

    def enter(self):
        return self._build(_ENTER, "gcc", "-static")

    def _build(self, source, compiler, *flags):
        key = source, compiler, flags
        if key not in self._built:
            require(compiler)
            output = self._folder / f"program{len(self._built)}"
            command = [compiler, "-w", "-xc", "-", "-xnone", *flags, "-o", output]
            subprocess.run(command, input=source, text=True, check=True)
            self._built[key] = output
        return self._built[key]


class Rig:
    """The working directory, as a place to lay out libraries and a program that opens them."""

    def __init__(self, programs, platform=GLIBC, reader=None):
        self.programs, self.platform, self.reader = programs, platform, reader
        self.folder = self.disk = Path.cwd()
        self.tree = FileTree()
        if platform.emulator:
            require(platform.emulator)
            self.tree = LayeredTree(platform.root, [(str(self.folder), str(self.folder))])
        elif platform.root != "/":
            self.tree = LayeredTree(platform.root)
            self.disk = Path(platform.root + str(self.folder))
            self.disk.mkdir(parents=True, exist_ok=True)

    def lay_out(self, files):
        """A string is a link's target, and None is a folder."""
        for name, content in files.items():
            path = Path(self.platform.root + name) if name.startswith("/") else self.disk / name
            assert self.platform.root != "/" or not name.startswith("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.mkdir(exist_ok=True)
            elif isinstance(content, str):
                path.symlink_to(content)
            else:
                is_library = isinstance(content, Library)
                path.write_bytes(content.encode(self.platform.machine) if is_library else content)

    def check(self, case):
        self.lay_out(case.files)
        variables = {k: v.replace("@", str(self.folder)) for k, v in (case.variables or {}).items()}
        answer = self.agree(*case.steps, host=case.host, **variables)
        if answer.verdict == "loads" and case.outcome != "loads":
            assert any(path.endswith(case.outcome) for path in answer.loaded), answer
        else:
            assert case.outcome == answer.verdict or case.outcome in (answer.error or ""), answer

    def agree(self, *steps, host=(), **variables):
        """The last answer, which both must give. A step is a name, after `global ` or `lazy `."""
        real, simulated = self.answers(steps or ["./m.so"], host, variables)
        assert simulated == real, f"simulated {simulated}\nreal {real}"
        return real[-1]

    def answers(self, steps, host, variables):
        program = self.disk / "host"
        program.unlink(missing_ok=True)
        shutil.copy(self.programs.host(self.platform, tuple(host)), program)
        pairs = [re.fullmatch("((?:global |lazy )*)(.*)", step).groups() for step in steps]
        return self._ask(pairs, variables), self._simulate(pairs, variables)

    def _ask(self, steps, variables):
        platform, command = self.platform, [self.folder / "host"]
        if platform.emulator:
            settings = [word for item in variables.items() for word in ("-E", "=".join(item))]
            prefix = self.programs.prefix(platform)
            command = [shutil.which(platform.emulator), "-L", prefix, *settings, *command]
            variables = {}
        elif platform.root != "/":
            command = [self.programs.enter(), platform.root, self.folder, *command]
            itself = Path(platform.root, "proc/self/exe")  # where the loader looks for its $ORIGIN
            itself.unlink(missing_ok=True)
            self.lay_out({"/proc/self/exe": str(self.folder / "host")})
        command += [word for step in steps for word in step]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
        if done.returncode == _NO_CHROOT:
            unavailable("chroot is not permitted")
        if not done.stdout:
            return [Answer("cannot start")]
        answers = [
            Answer(verdict, None, frozenset(rest)) if verdict == "loads" else Answer(verdict, *rest)
            for verdict, *rest in (line.split("\t") for line in done.stdout.splitlines()[1:])
        ]
        return answers + [_crash(done.stderr)] * bool(done.returncode)

    def _simulate(self, steps, variables):
        reader, program = self.reader or Reader(), str(self.folder / "host")
        system = read_system(self.tree, reader.header(self.tree.locate(program)), this_machine())
        loader, answers = LinuxLoader(self.tree, reader, system), []
        try:
            process = loader.start(program, variables)
        except InputError:
            return [Answer("cannot start")]
        for mode, name in steps:
            self.load = load = loader.open(
                process,
                name,
                is_global="global" in mode,
                lazy="lazy" in mode,
                caller=None if "/" in name else process.executable,
            )
            if load.failures and load.failures[0].verdict == "unknown":
                return [*answers, Answer("unknown")]  # all that follows depends on it
            if load.verdict == "crashes":
                return [*answers, _crash(load.error or "")]
            new = frozenset(loaded.path for loaded in load.new if load.verdict == "loads")
            answers.append(Answer(load.verdict, load.error, new))
            process = loader.after_failure(load)
        return answers


def _crash(text):
    """The line number and the wording of an assertion vary between builds."""
    found = re.search(r"Inconsistency detected by ld.so: [\w.-]+", text)
    return Answer("crashes", found[0] if found else None)
