"""`symcheck repair`, with the real loader and a real installer as the judges."""

import base64
import csv
import errno
import hashlib
import os
import resource
import signal
import struct
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

import symcheck
from symcheck.errors import InputError
from symcheck.formats.reader import Reader
from symcheck.host import patchelf
from symcheck.host.replacing import copy_into_place
from tests.causes.support import calling, defining
from tests.cli.running import run
from tests.toolchain import really_load, require, require_parts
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


def test_a_folder_of_that_name_does_not_hide_the_command(shop):
    shop.library("repair/ext.so")
    assert "nothing to patch" in repair("repair/ext.so", "--in-place")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "during", ["os.fsync", "symcheck.checks.repair.patched_copies.FileCopy.check"]
)
def test_an_interruption_leaves_nothing(shop, unreachable, ending, during):
    script = f"""
import os, signal, sys, symcheck.cli, symcheck.checks.repair.patched_copies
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


def test_the_fix_for_an_executable_stack_can_be_a_repair(shop):
    path = shop.library("ext.so", "", EXECUTABLE_STACK)
    (finding,) = symcheck.check(path).findings
    (command,) = finding.fix.alternatives[-1].commands
    shop.run("sh", "-c", f"{sys.executable} -m {command} --python {sys.executable}")
    assert symcheck.check(path).findings == []


# The constructor crashes if the variables are not mapped, or do not start with their values.
STATE = """
static volatile char buffer[1 << 16]; __thread int local = 3;
__attribute__((constructor)) void start(void) {
    if (buffer[0] || buffer[65535]++ || local != 3) __builtin_trap();
}
"""
PATCHES = {
    "library": (calling("omp_get_max_threads"), []),
    "search path": (calling("core"), ["-Llib", "-lcore"]),
    "path": (calling("moved"), ["build/libmoved.so"]),
    "stack": ("", [EXECUTABLE_STACK]),
    "all": (
        calling("omp_get_max_threads", "core", "moved"),
        ["-Llib", "-lcore", "build/libmoved.so", EXECUTABLE_STACK],
    ),
}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("kind", PATCHES)
def test_the_result_survives_strip_and_keeps_its_lines(shop, unreachable, kind, linker):
    require("strip", "objcopy", "llvm-strip", "addr2line")
    source, flags = PATCHES[kind]
    moved = shop.library("build/libmoved.so", defining("moved"))
    path = shop.library("pkg/ext.so", STATE + source, "-g", f"-fuse-ld={linker}", *flags)
    moved.rename("lib/libmoved.so")
    assert "change:" in repair(path, "--in-place")
    address = next(row for row in shop.run("nm", path).splitlines() if row.endswith(" start"))
    assert shop.run("addr2line", "-e", path, address.split()[0]).endswith("ext.so.c:3\n")
    for tool in (["objcopy", path], ["strip", path, "-o"], ["llvm-strip", path, "-o"]):
        shop.run(*tool, "pkg/after.so")
        assert really_load("pkg/after.so").verdict == "loads"
        assert symcheck.check("pkg/after.so").findings == []


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_file_that_was_patched_before_survives_strip(shop, linker):
    """Like the libraries that auditwheel has copied, it has segments that a new edit empties."""
    path = shop.library("0.so", STATE, f"-fuse-ld={linker}")
    patchelf.patchelf(str(path), "--set-soname", "lib0-a1b2c3d4.so")
    with closing(Reader()) as reader:
        for number, name in enumerate(["libm.so.6", "libgomp.so.1", "libgcc_s.so.1"]):
            image = reader.read(f"{number}.so").with_needed(name)
            image.with_search_path([*image.search_path, "/far" * 99]).write_to(f"{number + 1}.so")
            for tool in ("strip", "llvm-strip"):
                shop.run(tool, f"{number + 1}.so", "-o", "after.so")
                assert really_load("after.so").verdict == "loads"


@pytest.mark.parametrize("compiler", ["gcc", "i686-linux-gnu-gcc", "aarch64-linux-gnu-gcc"])
@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_the_written_file_is_the_simulated_one(shop, compiler, tags):
    # The linker stores the name `core` as the end of the search path.
    flags = (f"-Wl,{tags},-rpath,/opt/core", "-Wl,--no-as-needed", "-lm")
    path = shop.library("a.so", defining("core"), *flags, compiler=compiler)
    with closing(Reader()) as reader:
        image = reader.read(str(path)).with_needed("libz.so").with_needed("liba.so")
        image = image.with_needed("libn.so", "libm.so.6").with_search_path(["/x"])
        image.write_to("b.so")
        written = reader.read("b.so")
        assert written.needed == image.needed
        assert (written.rpath, written.runpath) == (image.rpath, image.runpath)
        assert written.exports.defines("core")


def test_a_file_that_patchelf_refuses(shop):
    path = shop.library("ext.so", calling("omp_get_max_threads"))
    shop.run("llvm-objcopy", "--strip-sections", path)
    before = files(shop)
    assert "cannot be patched: patchelf: no section headers" in repair(path, "--in-place", status=2)
    assert files(shop) == before


def test_an_old_patchelf_is_not_used(shop, monkeypatch):
    old = shop.write("patchelf", "#!/bin/sh\necho patchelf 0.14.3\n")
    old.chmod(0o755)
    monkeypatch.setattr(patchelf, "_candidates", lambda: [str(old), "absent"])
    patchelf._program.cache_clear()
    with pytest.raises(InputError, match=r"needs patchelf 0\.19 or newer"):
        patchelf.patchelf(str(shop.library("ext.so")), "--clear-execstack")


def acl(user):
    """Return an access list that lets one more user read, in the kernel's encoding."""
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError as error:
        pytest.skip(f"this file system does not take {name}: {error}")


def decorate(path):
    if os.getuid() == 0:
        os.chown(path, 1234, 4321)
    set_attribute(path, "user.origin", b"ci")
    path.chmod(0o2750)


def metadata(path):
    status = os.stat(path)
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, attributes


@pytest.mark.parametrize("output", ["ext.so", "new.so", "old.so"])
def test_owner_mode_and_attributes_are_kept(shop, unreachable, output):
    decorate(unreachable)
    old = shop.write("pkg/old.so", "")
    old.chmod(0o600)
    expected = metadata(old if output == "old.so" else unreachable)
    repair(unreachable, *(["--in-place"] if output == "ext.so" else ["-o", f"pkg/{output}"]))
    assert really_load(f"pkg/{output}").verdict == "loads"
    assert metadata(f"pkg/{output}") == expected


@pytest.mark.parametrize("has_own", [False, True])
def test_the_folders_default_access_list_is_not_taken(shop, unreachable, has_own):
    set_attribute("pkg", "system.posix_acl_default", acl(1111))
    if has_own:
        set_attribute(unreachable, "system.posix_acl_access", acl(2222))
    before = metadata(unreachable)
    repair(unreachable, "--in-place")
    assert metadata(unreachable) == before


def test_a_file_whose_metadata_cannot_be_kept_stays(shop, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    old, new = shop.write("pkg/old", "old"), shop.write("new", "new")
    decorate(old)
    monkeypatch.setattr(os, "chown", refuse)
    monkeypatch.setattr(os, "setxattr", refuse)
    with pytest.raises(InputError, match="cannot be kept"):
        copy_into_place(str(new), str(old), like=str(old))
    assert (old.read_text(), os.listdir("pkg")) == ("old", ["old"])
    copy_into_place(str(new), "copy", like=str(old))
    assert (shop.root / "copy").read_text() == "new"


def test_a_write_that_fails_loses_nothing(shop, unreachable):
    def limit():  # the original fits, and the larger patched copy does not
        resource.setrlimit(resource.RLIMIT_FSIZE, (unreachable.stat().st_size,) * 2)

    before = files(shop)
    command = [sys.executable, "-B", "-m", "symcheck", "repair", unreachable, "--in-place"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 2
    assert "cannot be patched" in done.stderr
    assert files(shop) == before


def test_a_file_that_is_rebuilt_meanwhile_is_not_replaced(shop, unreachable):
    from symcheck.checks.options import Options
    from symcheck.checks.repair.patching import repair as repair_file

    def rebuild(report):
        if report.ok:
            unreachable.write_bytes(b"newer")
        return report

    with pytest.raises(InputError, match="was changed while"):
        repair_file(str(unreachable), None, Options(), rebuild)
    assert unreachable.read_bytes() == b"newer"


def test_an_output_that_links_to_the_target(shop, unreachable):
    os.symlink(unreachable, "alias.so")
    assert "is the target itself" in repair(unreachable, "-o", "alias.so", status=2)
    assert os.path.islink("alias.so")


def stack_wheel(shop):
    name = f"demo/_core{building.SUFFIX}"
    return building.pack(shop, {name: building.module(shop, name, EXECUTABLE_STACK)})


def test_a_wheel_keeps_its_entries_as_they_are(shop):
    def entries():
        with zipfile.ZipFile(wheel) as archive:
            listed = [(e.filename, e.external_attr, e.date_time) for e in archive.infolist()]
            return archive.comment, listed

    wheel = stack_wheel(shop)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.comment = b"built by CI"
        archive.mkdir("demo/empty")
        for name, mode in (("demo/tool", 0o100755), ("demo/plain", 0)):
            archive.writestr(name, "")
            archive.getinfo(name).external_attr = mode << 16
    before = entries()
    assert "change:" in repair(wheel, "--in-place")
    assert entries() == before


def test_a_signed_wheel_is_refused(shop):
    wheel = stack_wheel(shop)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("demo-1.0.dist-info/RECORD.jws", "{}")
    before = files(shop)
    assert "it is signed" in repair(wheel, "--in-place", status=2)
    assert files(shop) == before


def test_a_pasted_patchelf_command_loses_nothing(shop, unreachable):
    require("patchelf")
    real = unreachable.rename("pkg/ext.so.1")
    os.symlink("ext.so.1", unreachable)
    os.link(real, "cached.bin")
    shop.write("pkg/ext.so.1.new", "the user's")
    decorate(real)
    real.chmod(0o750)
    content, before, names = real.read_bytes(), metadata(real), set(os.listdir("pkg"))
    (finding,) = symcheck.check(unreachable).findings
    commands = (command for fix in finding.fix.alternatives for command in fix.commands)
    shop.run("sh", "-c", next(command for command in commands if "patchelf" in command))
    assert really_load(unreachable).verdict == "loads"
    assert (unreachable.is_symlink(), metadata(real)) == (True, before)
    assert set(os.listdir("pkg")) == names
    assert (shop.root / "cached.bin").read_bytes() == content
