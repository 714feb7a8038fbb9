"""What `build` adds to a compiler call, and what a large compile_commands.json adds to `fix`."""

import json
import subprocess
import sys
from pathlib import Path

from tests.bench.timing import Command

SYMCHECK = Path(sys.executable).parent / "symcheck"
CALLS, ENTRIES = 100, 20_000


def builds(work):
    yield _calls(work / "calls")
    for form in ("command", "arguments"):
        yield _database(work / form, form)


def _in(folder, *command):
    return Command(["env", "-C", folder, *command])


def _calls(folder):
    """The difference between the two times, over CALLS, includes the start and the check."""
    folder.mkdir()
    (folder / "unit.c").write_text("static int unused;\n")
    compiles = "".join(f"gcc -c -fPIC unit.c -o unit{number}.o\n" for number in range(CALLS - 1))
    (folder / "make.sh").write_text(f"{compiles}gcc -shared unit*.o -o ext.so\n")
    watched = _in(folder, SYMCHECK, "build", "--python", sys.executable, "--", "sh", "make.sh")
    peers = {"the build alone": _in(folder, "sh", "make.sh")}
    return f"`build`: {CALLS} compiler calls", watched, peers, 5


def _database(folder, form):
    """Its commands are about as long as those of a large CMake project."""
    link = ["g++", "-shared", "-fPIC", "op.cc", "-o", "op.so"]
    for project in (folder / "with", folder / "without"):
        project.mkdir(parents=True)
        (project / "setup.py").touch()
        (project / "op.cc").write_text("int run() { return 0; }\n")
        subprocess.run(link, cwd=project, check=True)
    shared = [
        *(f"-I{folder}/third_party/library{number}/include" for number in range(15)),
        *(f"-DWITH_FEATURE_{number}=1" for number in range(15)),
        *("-D_GLIBCXX_USE_CXX11_ABI=1", "-O2", "-std=gnu++17", "-fPIC", "-Wall"),
    ]
    # Entry by entry: a child's peak size starts at that of this process.
    with open(folder / "with/compile_commands.json", "w") as file:
        for number in range(ENTRIES):
            source = f"{folder}/src/part{number // 100}/unit{number}.cc"
            argv = ["/usr/bin/c++", f"-DUNIT={number}", *shared, "-o", f"{number}.o", "-c", source]
            command = " ".join(argv) if form == "command" else argv
            entry = {"directory": str(folder), "file": source, form: command}
            file.write(("," if number else "[") + json.dumps(entry))
        file.write("]")
    fix = (SYMCHECK, "fix", "--python", sys.executable, "--", *link)
    title = f"`fix`: compile_commands.json of {ENTRIES:,} entries, with `{form}`"
    return title, _in(folder / "with", *fix), {"without it": _in(folder / "without", *fix)}, 3
