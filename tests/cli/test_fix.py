import json
import os
import shlex

import pytest

from tests.causes.support import NEW_ABI, OLD_ABI, assert_loads
from tests.cli.running import run

HEADER = "#include <string>\nstd::string name(); int size();"
LINK = "-Wl,--as-needed -L. '-Wl,-rpath,$ORIGIN'"


@pytest.fixture
def project(shop):
    """A library with the old ABI, and two sources that use it."""
    source = HEADER + "std::string name() { return {}; } int size() { return 0; }"
    shop.cxx_library("libframe.so", source, OLD_ABI)
    shop.write("my op.cc", HEADER + "int run() { return size() + name().size(); }")
    shop.write("part.cc", HEADER + "int part() { return name().size(); }")
    return shop


def corrected(project, command, *target):
    project.run("sh", "-c", command)
    return run("fix", *target, "--", *shlex.split(command))


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_both_faults_in_one_command(project, compiler):
    done = corrected(
        project, f"{compiler} -shared -fPIC {NEW_ABI} {LINK} -lframe 'my op.cc' -O2 -o op.so"
    )
    words = shlex.split(done.stdout)
    assert (done.returncode, done.stdout.count("\n")) == (0, 1)
    assert words.index(OLD_ABI) == 3
    assert words.index("-lframe") > words.index("my op.cc")
    assert "replaced `-D_GLIBCXX_USE_CXX11_ABI=1`" in done.stderr
    project.run("sh", "-c", done.stdout)
    assert_loads(project.root / "op.so")


def test_a_good_command_is_left_alone(project):
    command = f"g++ -shared -fPIC {OLD_ABI} 'my op.cc' {LINK} -lframe -o op.so"
    done = corrected(project, command)
    assert (done.returncode, shlex.split(done.stdout)) == (0, shlex.split(command))


@pytest.mark.parametrize("stale", ["part.o", "libpart.a"])
def test_names_the_stale_input_and_how_to_rebuild_it(project, stale):
    project.run("sh", "-c", "g++ -c -fPIC part.cc && ar rcs libpart.a part.o")
    whole = f"-Wl,--whole-archive {stale} -Wl,--no-whole-archive" if stale.endswith("a") else stale
    done = corrected(
        project, f"g++ -shared -fPIC {OLD_ABI} 'my op.cc' {whole} {LINK} -lframe -o op.so"
    )
    assert done.returncode == 1
    assert f"error[stale-object]: `{stale}" in done.stderr
    steps = [
        line.strip() for line in done.stderr.splitlines() if line.startswith(("    g++", "    ar"))
    ]
    project.run("sh", "-ec", "\n".join([*steps, done.stdout]))
    assert_loads(project.root / "op.so")


def test_an_object_older_than_its_source(project):
    project.run("g++", "-c", "-fPIC", OLD_ABI, "part.cc")
    os.utime("part.o", (1, 1))
    done = corrected(project, f"g++ -shared part.o {LINK} -lframe -o op.so")
    assert "`part.o` is older than its source" in done.stderr


def test_the_command_builds_another_file(project):
    project.run("sh", "-c", f"g++ -shared -fPIC 'my op.cc' {LINK} -lframe -o deform.so")
    done = corrected(
        project, f"g++ -shared -fPIC {OLD_ABI} 'my op.cc' {LINK} -lframe -o op.so", "deform.so"
    )
    assert done.returncode == 1
    assert "this command writes op.so, but the file that fails is deform.so" in done.stderr


def test_names_the_units_that_disagree(project):
    units = [
        {"directory": str(project.root), "file": name, "arguments": ["g++", "-c", name, *flags]}
        for name, flags in (("my op.cc", [OLD_ABI]), ("part.cc", []))
    ]
    project.write("build/compile_commands.json", json.dumps(units))
    done = corrected(project, f"g++ -shared -fPIC 'my op.cc' {LINK} -lframe -o op.so")
    assert "compile_commands.json builds `part.cc` with" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "after `--`"),
        (["--", "make", "all"], "make"),
        (["--", "g++", "-c", "a.cc", "-o", "a.o"], "name the one that fails"),
        (["--", "g++", "-shared", "a.cc", "-o", "absent.so"], "no such file"),
    ],
)
def test_bad_input(shop, arguments, words):
    done = run("fix", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_fault_in_the_source_is_not_called_mended(project):
    project.library("libc_only.so", "int solve(void) { return 0; }")
    project.write("user.cc", "int solve(); int run() { return solve(); }")
    done = corrected(project, f"g++ -shared -fPIC user.cc {LINK} -lc_only -o op.so")
    assert (done.returncode, "error[extern-c]" in done.stderr) == (1, True)


def test_an_outdated_object_that_breaks_the_load_is_named_once(project):
    project.run("g++", "-c", "-fPIC", project.write("util.cc", "int put(int) { return 0; }"))
    project.write("util.cc", "int put(int, int) { return 0; }")
    project.write("user.cc", "int put(int, int); int run() { return put(1, 2); }")
    os.utime("util.o", (1, 1))
    done = corrected(project, "g++ -shared -fPIC user.cc util.o -o op.so")
    assert (done.returncode, done.stderr.count("[stale-object]")) == (1, 1)
    assert "util.cc -o util.o" in done.stderr
