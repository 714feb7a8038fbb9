"""`symcheck repair`, with the real loader and a real installer as the judges."""

import base64
import csv
import hashlib
import os
import signal
import subprocess
import sys
import zipfile

import pytest

import symcheck
from tests.causes.support import calling, defining
from tests.cli.running import run
from tests.toolchain import really_load, require_parts
from tests.wheels import building

EXECUTABLE_STACK = "-Wl,-z,execstack"


def repair(*arguments, status=0, **options):
    done = run("repair", *arguments, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def files(shop):
    paths = (path for path in shop.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def unreachable(shop):
    """An extension that lacks a search path to a library of its project."""
    shop.write("pyproject.toml", "")
    shop.library("lib/libcore.so", defining("core"), "-Wl,-soname,libcore.so")
    return shop.library("pkg/ext.so", calling("core"), "-Llib", "-lcore")


def test_a_library_that_was_not_linked(shop):
    path = shop.library("ext.so", calling("omp_get_max_threads"))
    before = path.read_bytes()
    assert "change: ext.so needs libgomp.so.1" in repair(path, "-o", "mended.so")
    assert really_load("mended.so").verdict == "loads"
    assert path.read_bytes() == before


def test_new_libraries_come_after_the_old(shop):
    require_parts("gcc", "-llzma")
    path = shop.library("ext.so", calling("omp_get_max_threads", "lzma_version_number"), "-llzma")
    repair(path, "--in-place")
    needs = shop.run("readelf", "-d", path)
    assert needs.index("liblzma") < needs.index("libgomp")


def test_in_place_is_a_new_file(shop, unreachable):
    os.link(unreachable, "cached.bin")
    unreachable.chmod(0o750)
    before = unreachable.read_bytes()
    assert "searches $ORIGIN/../lib" in repair(unreachable, "--in-place")
    assert really_load(unreachable).verdict == "loads"
    assert (shop.root / "cached.bin").read_bytes() == before
    assert unreachable.stat().st_mode & 0o777 == 0o750
    assert os.listdir("pkg") == ["ext.so"]


def test_a_copy_in_another_folder_loads_there(shop, unreachable):
    os.makedirs("far/away")
    repair(unreachable, "-o", "far/away")
    assert really_load("far/away/ext.so").verdict == "loads"


def test_a_new_folder_is_made_only_for_a_file_that_is_written(shop):
    repair(shop.library("bad.so", calling("nowhere_at_all")), "-o", "out/", status=1)
    assert not os.path.exists("out")
    repair(shop.library("ext.so", calling("omp_get_max_threads")), "-o", "out/")
    assert really_load("out/ext.so").verdict == "loads"


def test_what_remains_has_the_fix_for_its_owner(shop):
    env = shop.environment()
    path = shop.library(f"{env.site.relative_to(shop.root)}/mesh/_m.so", calling("nowhere_at_all"))
    env.register("mesh", "1.0", [path])
    assert "install --upgrade mesh" in repair(path, "--in-place", status=1, python=env.python)


def test_a_link_into_a_cache_is_replaced_and_not_followed(shop):
    cached = shop.library("cache/ext.so", calling("omp_get_max_threads"))
    before = cached.read_bytes()
    os.symlink(cached, "ext.so")
    repair("ext.so", "--in-place")
    assert really_load("ext.so").verdict == "loads"
    assert cached.read_bytes() == before


def test_a_link_to_its_neighbour_stays_a_link(shop):
    shop.library("libx.so.1", calling("omp_get_max_threads"))
    os.symlink("libx.so.1", "libx.so")
    repair("libx.so", "--in-place")
    assert os.path.islink("libx.so")
    assert really_load("libx.so").verdict == "loads"


def test_every_kind_of_patch_at_once(shop, unreachable):
    source = calling("core", "omp_get_max_threads")
    path = shop.library("pkg/ext.so", source, "-Llib", "-lcore", EXECUTABLE_STACK)
    repair(path, "--in-place")
    assert really_load(path).verdict == "loads"
    assert "RWE" not in shop.run("readelf", "-lW", path)
    assert symcheck.check(path).findings == []


def test_a_library_that_was_linked_by_its_path(shop):
    shop.write("pyproject.toml", "")
    script = shop.write("core.map", "CORE_1 { global: *; };")
    shop.library("build/libcore.so", defining("core"), f"-Wl,--version-script={script}")
    path = shop.library("ext.so", calling("core"), "build/libcore.so")
    os.rename("build", "lib")
    repair(path, "--in-place")
    assert really_load(path).verdict == "loads"


def test_nothing_is_written_if_an_error_would_remain(shop):
    path = shop.library("ext.so", calling("omp_get_max_threads", "nowhere_at_all"))
    shop.write("old.so", "kept")
    before = files(shop)
    for where in (["--in-place"], ["-o", "old.so"], ["-o", "new.so"]):
        said = repair(path, *where, status=1)
        assert "nowhere_at_all" in said
        assert "nothing was written" in said
    assert files(shop) == before


def test_another_file_is_never_patched(shop):
    shop.library("libmid.so", calling("omp_get_max_threads") + defining("mid"))
    source = calling("mid").replace("run", "go")
    path = shop.library("ext.so", source, "-L.", "-lmid", "-Wl,-rpath,$ORIGIN")
    before = files(shop)
    assert "symcheck repair --in-place" in repair(path, "--in-place", status=1)
    assert files(shop) == before


def test_a_sound_file_is_left_alone(shop):
    path = shop.library("ext.so")
    inode = path.stat().st_ino
    assert "nothing to patch" in repair(path, "--in-place")
    assert path.stat().st_ino == inode


@pytest.mark.parametrize("leaked", [False, True])
def test_a_wheel(shop, leaked):
    env = shop.environment()
    library = building.library(shop, "build/libhelper.so")
    flags = ("-Lbuild", "-lhelper", *([f"-Wl,-rpath,{library.parent}"] if leaked else []))
    name = f"demo/_core{building.SUFFIX}"
    module = building.module(shop, name, *flags, EXECUTABLE_STACK, uses=["helper"])
    members = {"demo/__init__.py": "", name: module, "demo/lib/libhelper.so": library}
    wheel = building.pack(shop, members)
    os.mkdir("out")
    repair(wheel, "-o", "out", python=env.python)

    mended = shop.root / "out" / wheel.name
    with zipfile.ZipFile(mended) as archive, zipfile.ZipFile(wheel) as original:
        assert archive.namelist() == original.namelist()
        rows = list(csv.reader(archive.read("demo-1.0.dist-info/RECORD").decode().splitlines()))
        content = archive.read(name)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    assert [name, f"sha256={digest}", str(len(content))] in rows
    assert sorted(row[0] for row in rows) == sorted(archive.namelist())
    building.install(env, mended)
    library.unlink()
    assert really_load(env.site / name, python=env.python).verdict == "loads"
    assert symcheck.check(mended, env.python).findings == []


def test_vendoring_is_left_to_auditwheel(shop):
    library = building.library(shop, "build/libhelper.so")
    flags = ("-Lbuild", "-lhelper", f"-Wl,-rpath,{library.parent}")
    name = f"_core{building.SUFFIX}"
    wheel = building.pack(shop, {name: building.module(shop, name, *flags, uses=["helper"])})
    before = files(shop)
    assert "auditwheel repair" in repair(wheel, "--in-place", status=1)
    assert files(shop) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ext.so"], "either `-o OUT` or `--in-place`"),
        (["ext.so", "--in-place", "-o", "x.so"], "either `-o OUT` or `--in-place`"),
        (["gone.so", "--in-place"], "no such file"),
        (["src", "--in-place"], "only a shared object or a wheel"),
        (["ext.so", "-o", "gone/x.so"], "no such folder"),
        (["ext.so", "-o", "."], "--in-place"),
        (["ext.so", "-o", "/dev/null"], "not a regular file"),
        (["ext.so", "-o", "x.whl"], "of the same kind"),
    ],
)
def test_bad_usage(shop, arguments, words):
    shop.library("ext.so")
    assert words in repair(*arguments, status=2)


def test_a_folder_of_that_name_is_still_checked(shop):
    shop.library("repair/ext.so")
    assert "ext.so: loads" in repair()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("during", ["os.fsync", "symcheck.checks.patched_copies.FileCopy.check"])
def test_an_interruption_leaves_nothing(shop, unreachable, ending, during):
    script = f"""
import os, signal, sys, symcheck.cli, symcheck.checks.patched_copies
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
calls, real = [], {during}
def interrupt(*arguments):
    calls.append(1)
    if len(calls) == 2 or real.__name__ == "fsync":
        os.kill(os.getpid(), {int(ending)})
    return real(*arguments)
{during} = interrupt
sys.exit(symcheck.cli.main(["repair", "pkg/ext.so", "--in-place", "--python", sys.executable]))
"""
    os.mkdir("scratch")
    before, variables = files(shop), {**os.environ, "TMPDIR": str(shop.root / "scratch")}
    child = subprocess.Popen([sys.executable, "-c", script], env=variables, start_new_session=True)
    assert child.wait() == 128 + ending
    assert files(shop) == before
    assert (os.listdir("pkg"), os.listdir("scratch")) == (["ext.so"], [])
    with pytest.raises(ProcessLookupError):
        os.killpg(child.pid, 0)


def test_the_fix_for_an_executable_stack_needs_no_patchelf(shop):
    path = shop.library("ext.so", "", EXECUTABLE_STACK)
    (finding,) = symcheck.check(path).findings
    (command,) = finding.fix.alternatives[-1].commands
    shop.run("sh", "-c", f"{sys.executable} -m {command} --python {sys.executable}")
    assert symcheck.check(path).findings == []
