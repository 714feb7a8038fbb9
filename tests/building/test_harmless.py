"""`symcheck build` and `fix` lose nothing, and leave a build's own decisions alone."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.building.support import MODULE, build, corrected_commands, snapshot
from tests.causes.support import assert_loads, calling, defining
from tests.cli.running import run
from tests.toolchain import require

NEEDS_OMP = calling("omp_get_max_threads")  # which -fopenmp or -lgomp would supply
NEEDS_HEADER = "#include <Python.h>\nint feature;\n"  # which a correction would find
LINK = "gcc -w -shared -fPIC"


@pytest.mark.parametrize("fix", [False, True])
@pytest.mark.parametrize("flags", ["-Wl,--no-undefined", "-Wl,-z,defs"])
def test_the_last_good_library_stays(shop, flags, fix):
    shop.library("libop.so", defining("run"))
    shop.write("op.c", "int run(void) { return 1 }")
    before = snapshot("libop.so")
    assert build("sh", "-c", f"{LINK} {flags} op.c -o libop.so", fix=fix).returncode == 1
    assert snapshot("libop.so") == before


def test_a_trial_link_does_not_replace_the_last_good_library(shop):
    """Unlike GNU ld, lld keeps the old file when it fails."""
    require("ld.lld")
    shop.library("op.so", defining("run"))
    shop.write("op.c", NEEDS_OMP)
    before = snapshot("op.so")
    done = build("sh", "-c", f"{LINK} -fuse-ld=lld -Wl,--no-undefined op.c -oop.so", fix=False)
    assert (done.returncode, "error[missing-link]" in done.stdout) == (1, True)
    assert snapshot("op.so") == before


def test_the_object_of_a_left_out_source_overwrites_nothing(shop):
    shop.write("part.c", defining("part"))
    shop.write("op.c", calling("part"))
    shop.write("part.c.o", "another build's")
    before, names = snapshot("part.c.o"), {*os.listdir(), "op.so"}
    assert build(*f"{LINK} op.c -o op.so".split()).returncode == 0
    assert set(os.listdir()) == names
    shop.run("sh", "-c", f"{LINK} op.c -o op.so")
    shop.run("sh", "-c", run("fix", "--", *f"{LINK} op.c -o op.so".split()).stdout)
    assert_loads("op.so")
    assert snapshot("part.c.o") == before


def test_a_correction_that_fails_leaves_the_file_that_the_build_linked(shop):
    shop.write("op.c", NEEDS_OMP)
    shop.write(
        "picky/ld", '#!/bin/sh\ncase "$*" in *gomp*) rm -f op.so; exit 1; esac; exec ld "$@"'
    )
    Path("picky/ld").chmod(0o755)
    done = build("sh", "-ec", f"{LINK} -Bpicky op.c -o op.so; cp op.so copy")
    assert done.returncode == 1 and Path("copy").read_bytes() == Path("op.so").read_bytes()


def test_a_prebuilt_input_has_its_real_time_for_every_command(shop):
    require("make")
    plugin = shop.library("vendor/plugin.so", calling("absent"))
    shop.write("op.c", "")
    recipe = f"stat -c %Y $< >>times; {LINK} op.c -o op.so"
    shop.write("Makefile", f"all: vendor/plugin.so\n\t{recipe}\n")
    before = plugin.stat()
    assert build("make").returncode == 0
    assert set(Path("times").read_text().split()) == {str(int(before.st_mtime))}
    assert plugin.stat().st_ctime_ns == before.st_ctime_ns


def test_ninja_links_a_broken_file_again(shop):
    require("ninja")
    shop.write("op.c", NEEDS_OMP)
    shop.write("build.ninja", f"rule l\n  command = {LINK} $in -o $out\nbuild op.so: l op.c\n")
    shop.run("ninja")
    before = snapshot("op.so")
    assert build("ninja", fix=False).returncode == 1 and snapshot("op.so") == before
    assert build("ninja").returncode == 0
    assert_loads("op.so")


@pytest.mark.parametrize("words", [["build_ext"], ["build"]])
def test_setuptools_links_a_broken_file_again(shop, words):
    source = '#include <Python.h>\nextern "C" int omp_get_max_threads();'
    shop.write("ext.cc", source + MODULE % "omp_get_max_threads()")
    modules = "py_modules=[], ext_modules=[Extension('ext', ['ext.cc'])]"
    shop.write("setup.py", f"from setuptools import *\nsetup(name='ext', {modules})")
    shop.run(sys.executable, "setup.py", *words)
    assert build(sys.executable, "setup.py", *words).returncode == 0
    assert_loads(next(Path("build").rglob("ext" + sysconfig.get_config_var("EXT_SUFFIX"))))


def test_a_parallel_build_is_corrected_as_a_serial_one(shop):
    """One job keeps rewriting a sibling, as a slow linker would."""
    require("make")
    sibling = shop.library("seed.bin", defining("other"))
    for name in "abc":
        shop.write(f"{name}.c", NEEDS_OMP)
    churn = f"for i in $$(seq 200); do cat {sibling} >libother.so; sleep 0.01; done"
    rules = f"all: churn a.so b.so c.so\nchurn:\n\t{churn}\n%.so: %.c\n\t{LINK} $< -o $@\n"
    shop.write("Makefile", rules)
    done = build("make", "-j4")
    assert done.returncode == 0, done.stdout + done.stderr
    for name in "abc":
        assert_loads(f"{name}.so")


@pytest.mark.parametrize(
    "script",
    [
        f"cp op.c geometry.c; {LINK} geometry.c -o op.so",
        f"cp op.c test_op.c; {LINK} test_op.c -o op.so",
        f"{LINK} -x c - -o op.so <op.c",
        "gcc -w -c -fPIC op.c; ld -shared op.o -o op.so",
        f"env -i PATH=$PATH {LINK} op.c -o op.so",
        "gcc -w -c -fPIC op.c; mkdir .out; ld -shared op.o -o .out/op.so",
    ],
)
def test_every_new_shared_object_is_checked(shop, script):
    shop.write("op.c", NEEDS_OMP)
    shop.write("ok.c", "")
    done = build("sh", "-ec", f"{LINK} ok.c -o libok.so; {script}", fix=False)
    assert (done.returncode, "op.so: will not load" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    "test",
    [
        "if gcc -c feature.c -o feature.o; then answer=yes; fi",
        "if gcc -shared -fPIC feature.c -o feature.so; then answer=yes; fi",
        "gcc -c feature.c -o feature.o 2>/dev/null && answer=yes",
        "gcc -c feature.c -o feature.o\n[ $? = 0 ] && answer=yes",
        "gcc -c feature.c -o feature.o\nif [ -f feature.o ]; then answer=yes; fi",
        "has() {\n  gcc -c $1 -o feature.o\n}\nhas feature.c && answer=yes",
        "gcc -c feature.c -o feature.o; gcc feature.o -o feature && answer=yes",
        "echo 'gcc -c feature.c -o feature.o' >ask.sh; sh ask.sh && answer=yes",
    ],
)
@pytest.mark.parametrize("real", ["", NEEDS_HEADER], ids=["healthy", "to be corrected"])
def test_a_feature_test_keeps_its_answer(shop, test, real):
    shop.write("feature.c", NEEDS_HEADER)
    shop.write("op.c", real)
    ending = f"echo $answer >>answers\n{LINK} op.c -o op.so || exit 1\n"
    shop.write("make.sh", f"answer=no\n{test}\n{ending}")
    done = build("sh", "make.sh")
    assert done.returncode == 0 and "feature" not in done.stdout.partition("diff")[0]
    assert set(Path("answers").read_text().split()) == {"no"}
    assert_loads("op.so")


@pytest.mark.parametrize(
    "script",
    [
        "set -e\nmkdir once\ngcc -c -fPIC a.c -o a.o\ngcc -shared a.o -o op.so\n",
        "for n in a b; do gcc -c -fPIC $n.c || echo failed; done; gcc -shared a.o b.o -o op.so",
        "for n in a b; do gcc -c -fPIC $n.c || exit 1; done; gcc -shared a.o b.o -o op.so",
        "gcc -c -fPIC a.c || :; ar r liba.a a.o || rm liba.a; gcc -shared liba.a -o op.so",
    ],
)
def test_a_failed_compile_that_the_outputs_need_is_corrected(shop, script):
    shop.write("a.c", NEEDS_HEADER)
    shop.write("b.c", "#include <Python.h>")
    shop.write("make.sh", script)
    done = build("sh", "make.sh")
    assert done.returncode == 0, done.stdout + done.stderr
    assert_loads("op.so")


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        ("Makefile", b"op.so: op.c\r\n\tLINK op.c \\\r\n\t  -o op.so\r\n", "make"),
        ("make.sh", b"# \x93caf\xe9\x94\nLINK op.c -o op.so # caf\xe9\n", "sh"),
        ("make.sh", "\ufeff# café\u00a0\nLINK op.c -o op.so".encode(), "sh"),
        ("make.sh", b"echo '\x1b[1m'\ntrue\nLINK op.c -o op.so\n", "sh"),
        ('my "café" make.sh', b"LINK op.c -o op.so\n", "sh"),
        ("../make.sh", b"LINK op.c -o op.so\n", "sh"),
    ],
    ids=["crlf", "cp1252", "bom", "escape", "name", "outside"],
)
def test_the_diff_applies(shop, monkeypatch, name, text, tool):
    require("patch", tool)
    monkeypatch.chdir(shop.write("project/op.c", NEEDS_OMP).parent)
    Path(name).write_bytes(text.replace(b"LINK", LINK.encode()))
    command = [tool, name] if tool == "sh" else [tool]
    own = [sys.executable, "-m", "symcheck", "build", "--fix", "--", *command]
    said = subprocess.run(own, capture_output=True).stdout
    assert b"\x1b" not in said
    patch = said.partition(b"diff, for `")[2].partition(b"`")[0]
    subprocess.run(patch.split(), input=said, check=True, capture_output=True)
    os.remove("op.so")
    subprocess.run(command, capture_output=True)
    assert_loads(os.path.abspath("op.so"))


@pytest.mark.parametrize(
    ("option", "tag"),
    [("-Wl,-soname", "SONAME"), ("-Wl,-h", "SONAME"), ("-Wl,-O1,--auxiliary", "AUXILIARY")],
)
def test_a_linker_option_keeps_the_word_after_it(shop, option, tag):
    shop.write("a.c", NEEDS_OMP)
    shop.run("gcc", "-w", "-fPIC", "-c", "a.c")
    command = ["gcc", "-shared", option, "liba.so.1", "a.o", "-o", "liba.so"]
    shop.run(*command)
    shop.run("sh", "-c", run("fix", "--", *command).stdout)
    dynamic = subprocess.run(["readelf", "-d", "liba.so"], capture_output=True, text=True).stdout
    assert any(tag in line and "[liba.so.1]" in line for line in dynamic.splitlines())
    assert "libgomp" in dynamic


@pytest.mark.parametrize("recipe", [f"{LINK} $< -o $@ -lvendor_absent", "vendor-cc $< >$@"])
def test_a_shipped_library_that_cannot_be_made_again_is_put_back(shop, recipe):
    require("make")
    shop.write("plugin.c", calling("from_its_host"))
    shop.library("plugin.so", calling("from_its_host"))
    shop.write("Makefile", f"plugin.so: plugin.c\n\t{recipe}\n")
    before = snapshot("plugin.so")
    assert build("make").returncode == 1
    assert snapshot("plugin.so") == before


def test_a_credential_in_a_corrected_command_is_its_variable(shop, monkeypatch):
    monkeypatch.setenv("API_KEY", "hunter2's")
    shop.write("op.c", NEEDS_OMP)
    shop.write("make.sh", f'{LINK} "-DKEY=a$API_KEY" -DU=https://u:$$@h/x op.c -o op.so')
    done = build("sh", "make.sh", fix=False)
    assert "hunter2" not in done.stdout and "REDACTED@h" in done.stdout
    shop.run("sh", "-c", corrected_commands(done.stdout))
    assert_loads("op.so")
