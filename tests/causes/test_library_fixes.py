"""The first fix for a library that is missing, replaced or hidden."""

import base64
import hashlib
import json
import shlex
import subprocess

import pytest

import symcheck
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.platforms.linux import libraries
from symcheck.remedies.system_packages import with_one_system_install
from tests.causes.programs import package, private_library, works
from tests.causes.support import (
    HERE,
    assert_loads,
    calling,
    defining,
    diagnose,
    packaged,
    paste,
    text_of,
)
from tests.toolchain import require
from tests.wheels.building import LINUX

NOT_FOUND = "ImportError: {}: cannot open shared object file: No such file or directory"


def named(shop, path, source, *flags):
    return shop.library(path, source, f"-Wl,-soname,{path.rpartition('/')[2]}", *flags)


def needing(shop, path, *names, flags=()):
    gone = [named(shop, f"gone/{name}", defining("f")) for name in names]
    made = named(shop, path, calling("f"), "-Wl,--no-as-needed", *gone, *flags)
    for one in gone:
        one.unlink()
    return made


def make_root(shop, release, program):
    shop.write("root/etc/os-release", release)
    shop.write(f"root/usr/bin/{program or 'true'}", "")
    needed = subprocess.run(["ldd", "/bin/sh"], capture_output=True, text=True).stdout.split()
    for file in ("/bin/sh", *(word for word in needed if word.startswith("/"))):
        with open(file, "rb") as source:
            shop.write(f"root{file}", source.read())


def logged(text):
    return symcheck.explain(text, text_only=True).findings[0]


def test_one_line_installs_what_a_file_and_its_libraries_lack(shop, monkeypatch):
    packaged(monkeypatch, "libone.so.1", "libtwo2.so.0")
    inner = needing(shop, "libinner.so", "libtwo2.so.0")
    path = needing(shop, "ext.so", "libone.so.1", "libprivate.so.1", flags=(inner, *HERE))
    known, unknown = diagnose(path, "library-not-found", "library-not-found")
    assert known.fix.commands[-1] == "apt-get install libone1 libtwo2-0"
    assert not known.fix.alternatives
    assert unknown.fix.commands == ("apt-file search /libprivate.so.1",)


def test_the_installs_of_several_findings_are_joined(shop, monkeypatch):
    packaged(monkeypatch, "libone.so.1", "libtwo.so.2")
    names = ("libtwo.so.2", "libone.so.1", "libprivate.so.1")
    found = [diagnose(needing(shop, f"for-{n}", n), "library-not-found") for n in names]
    with open_session(Options()) as session:
        joined = with_one_system_install(session.target, {one: one.fix for one in found})
    assert [fix.commands[-1] for fix in joined.values()] == [
        *["apt-get install libtwo2 libone1"] * 2,
        "apt-file search /libprivate.so.1",
    ]


@pytest.mark.parametrize(
    ("release", "program", "commands"),
    [
        (
            "ID=ubuntu\nID_LIKE=debian",
            "dnf",
            ("apt-get update && apt-get install libgl1 libzbar0",),
        ),
        ("ID=fedora", "dnf", ("dnf install mesa-libGL 'libzbar.so.0()(64bit)'",)),
        ('ID="rocky"\nID_LIKE="rhel centos"', "microdnf", ("microdnf install mesa-libGL",)),
        ('ID=opensuse-leap\nID_LIKE="suse"', "", ("zypper install 'libGL.so.1()(64bit)'",)),
        ("", "apk", ("apk add so:libGL.so.1 so:libzbar.so.0",)),
        ("ID=arch", "pacman", ("pacman -Fx /libGL.so.1", "pacman -Fx /libzbar.so.0")),
    ],
)
def test_only_the_targets_package_manager_is_named(shop, release, program, commands):
    make_root(shop, release, program)
    path = needing(shop, "root/ext.so", "libGL.so.1", "libzbar.so.0")
    (finding,) = symcheck.check(path, sysroot="root").findings
    assert not finding.fix.alternatives
    for line, start in zip(finding.fix.commands, commands, strict=True):
        assert line.startswith(start)


@pytest.mark.parametrize(
    ("names", "packages"),
    [(["libodd.so.4"], "odd:amd64"), (["libGL.so.1", "libzbar.so.0"], "libgl1 libzbar0")],
)
def test_a_system_package_that_has_lost_its_file_is_reinstalled(shop, names, packages):
    make_root(shop, "ID=debian", "apt-get")
    shop.write("root/var/lib/dpkg/info/odd:amd64.list", "/.\n/usr/lib/libodd.so.4\n")
    shop.write("root/var/lib/dpkg/info/libgl1.list", "/usr/lib/libGL.so.1\n")
    shop.write("root/var/lib/dpkg/info/other.list", "/usr/lib/libodd.so.41\n")
    (finding,) = symcheck.check(needing(shop, "root/ext.so", *names), sysroot="root").findings
    assert finding.fix.commands[-1] == f"apt-get update && apt-get install --reinstall {packages}"


def test_debians_names_agree_with_the_installed_packages():
    require("dpkg-query")
    compared = 0
    listed = subprocess.run(
        ["dpkg-query", "-S", *(f"*-linux-gnu/{name}" for name in libraries._SONAMES)],
        capture_output=True,
        text=True,
    )
    for line in listed.stdout.splitlines():
        owner, name = line.partition(":")[0], line.rpartition("/")[2]
        if name not in ("libasound.so.2", "libmpi.so.40") and "t64" not in owner:
            assert libraries._debian_package(name, 64) == owner
            compared += 1
    assert compared


def moved_library(shop, env, monkeypatch, installed):
    old = named(shop, "sys/libstore.so.18", defining("f"))
    path = package(shop, env, "client", calling("f"), "run()", old)
    old.unlink()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop.root / "sys"))
    return path, named(shop, f"sys/libstore.so.{installed}", defining("f"))


def test_a_package_that_pip_compiled_is_rebuilt_for_a_newer_library(shop, env, monkeypatch):
    path, _ = moved_library(shop, env, monkeypatch, 21)
    shop.write(env.site / "client-1.0.dist-info/WHEEL", f"Tag: {LINUX}\n")
    finding = diagnose(path, "library-not-found", python=env.python)
    assert "the installed version is `libstore.so.21`" in finding.message
    words = shlex.split(finding.fix.commands[0])
    assert {"--no-cache-dir", "--no-binary=client", "client==1.0", "<your-index-url>"} <= set(words)


@pytest.mark.parametrize(("installed", "words"), [(21, "later release"), (9, "package that has")])
def test_a_wheel_follows_only_a_newer_library(shop, env, monkeypatch, installed, words):
    path, _ = moved_library(shop, env, monkeypatch, installed)
    assert words in diagnose(path, "library-not-found", python=env.python).fix.summary


@pytest.mark.parametrize(
    ("wanted", "requirement"),
    [
        ("store >=2.2,<3.0a0", "store >=2.2,<3.0a0"),
        ("store 2.2.* nompi_*", "store 2.2.* nompi_*"),
        ("store >=1", "client>1.0"),  # it is met, so installing it would change nothing
        ("store", "client>1.0"),
    ],
)
def test_condas_record_says_which_library_to_install(shop, env, monkeypatch, wanted, requirement):
    path, other = moved_library(shop, env, monkeypatch, 9)
    shop.write(env.site / "client-1.0.dist-info/INSTALLER", "conda")
    for stem, file, depends in (("client-1.0", path, [wanted]), ("store-1.14.3", other, [])):
        record = {"files": [str(file)], "depends": depends, "channel": "conda-forge"}
        shop.write(env.root / f"conda-meta/{stem}-0.json", json.dumps(record))
    (command,) = diagnose(path, "library-not-found", python=env.python).fix.commands
    assert (shlex.split(command)[0], shlex.split(command)[-1]) == ("conda", requirement)


@pytest.mark.parametrize(
    ("listed", "words"),
    [("libfast-9.so", "--force-reinstall fast=1"), ("libfast-10.so", "'links>1'")],
)
def test_a_conda_package_whose_link_dangles_is_not_installed_again(shop, env, listed, words):
    library = named(shop, "libblas.so.3", defining("f"))
    path = package(
        shop, env, "client", calling("f"), "run()", library, f"-Wl,-rpath,{env.root}/lib"
    )
    library.rename(env.root / "lib/libfast-10.so")
    (env.root / "lib/libblas.so.3").symlink_to("libfast-9.so")
    for stem, file in (("links-1", "libblas.so.3"), ("fast-1", listed)):
        record = {"files": [f"lib/{file}"], "depends": [], "channel": "conda-forge"}
        shop.write(env.root / f"conda-meta/{stem}-0.json", json.dumps(record))
    (command,) = diagnose(path, "library-not-found", python=env.python).fix.commands
    assert command.endswith(f" {words}") and ("reinstall" in command) == ("reinstall" in words)


@pytest.mark.parametrize("has_real_one", [True, False])
def test_a_link_to_another_version_hides_the_real_library(shop, monkeypatch, has_real_one):
    real = named(shop, "sys/libcall.so.7", defining("old"))
    named(shop, "env/libcall.so.8", defining("new"))
    link = shop.root / "env/libcall.so.7"
    link.symlink_to("libcall.so.8")
    rpath = ("-Wl,--disable-new-dtags", "-Wl,-rpath,$ORIGIN/env")
    path = shop.library("ext.so", calling("old"), real, *rpath)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(real.parent))
    if not has_real_one:  # then whatever works with the link would break without it
        real.unlink()
        assert "mv -n" not in str(symcheck.check(path))
        return
    finding = diagnose(path, "library-shadowed")
    assert f"{link} is only a link to another version, `libcall.so.8`" in finding.evidence
    paste(finding.fix.commands, monkeypatch)
    assert_loads(path)


@pytest.mark.parametrize("has_right_one", [True, False])
def test_an_old_copy_on_the_variable_lacks_a_library_of_its_own(shop, monkeypatch, has_right_one):
    right = named(shop, "libnet.so.4", defining("run"))
    needing(shop, "old/libnet.so.4", "libcipher.so.1.0")
    path = shop.library("ext.so", "int run(void); int g(void) { return run(); }", right, *HERE)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop.root / "old"))
    if not has_right_one:
        right.unlink()
        assert "libcipher" in diagnose(path, "library-not-found").message
        return
    finding = diagnose(path, "library-shadowed")
    assert finding.confidence == "proven" and "LD_LIBRARY_PATH" in finding.fix.summary
    paste(finding.fix.commands, monkeypatch)
    assert_loads(path)


@pytest.mark.parametrize("name", ["pyvips", "unrelated"])
def test_a_bindings_own_wheel_comes_before_the_systems_package(shop, env, name):
    source = "import ctypes\nctypes.CDLL('libvips.so.99')"
    env.register(name, "3.0", [shop.write(env.site / f"{name}/__init__.py", source)])
    script = shop.write("app.py", f"import {name}")
    assert not works(env, f"import {name}")
    (finding,) = symcheck.check(script, env.python).findings
    assert finding.cause == "library-not-found"
    assert finding.fix.commands[0].endswith(" install pyvips-binary") == (name == "pyvips")


@pytest.mark.parametrize(
    ("log", "ending"),
    [
        ("ImportError: libpq library not found", "install 'psycopg[binary]'"),
        (
            'File "/v/lib/python3.11/site-packages/psycopg2/__init__.py", line 51, in <module>\n'
            + NOT_FOUND.format("libpq.so.5"),
            "--no-deps psycopg2-binary",
        ),
        (NOT_FOUND.format("libpq.so.5"), "apt-get install libpq5"),
        ("ImportError: Unable to find zbar shared library", "apt-get install libzbar0"),
        (NOT_FOUND.format("libexpat.so.0"), "apt-file search /libexpat.so.0"),
    ],
)
def test_the_first_command_for_a_logged_library(log, ending):
    assert logged(log).fix.commands[0].endswith(ending)


def test_an_old_cuda_has_no_wheels():
    fix = logged(NOT_FOUND.format("libcufft.so.10.0")).fix
    assert "CUDA 10.0" in fix.summary and not fix.commands


@pytest.mark.parametrize("module", ["cv2", "_other"])
def test_opencv_on_windows_needs_the_media_features(module):
    log = f"ImportError: DLL load failed while importing {module}: "
    finding = logged(f"{log}The specified module could not be found.")
    assert ("Media Feature Pack" in text_of(finding)) == (module == "cv2")


def with_hashes(env, name, files):
    digests = (base64.urlsafe_b64encode(hashlib.sha256(f.read_bytes()).digest()) for f in files)
    rows = (
        f"{file.relative_to(env.site)},sha256={digest.decode().rstrip('=')},\n"
        for file, digest in zip(files, digests, strict=True)
    )
    (env.site / f"{name}-1.0.dist-info/RECORD").write_text("".join(rows))


@pytest.mark.parametrize("intruder", ["without the symbol", "with a need", "cut", "script"])
def test_an_overwritten_vendored_library_is_installed_again(shop, env, intruder):
    vendored = private_library(shop, env, "db.libs/libq-0123abcd.so.5", defining("connect_db"))
    rpath = "-Wl,-rpath,$ORIGIN/../db.libs"
    path = package(shop, env, "db", calling("connect_db"), "run()", vendored, rpath)
    with_hashes(env, "db", [path, vendored])
    contents = {
        "without the symbol": named(shop, "libother.so.1", defining("other")).read_bytes(),
        "with a need": needing(shop, "libneedy.so.1", "libgone.so.1").read_bytes(),
        "cut": vendored.read_bytes()[:1000],
        "script": b"INPUT(libq.so.5)\n",
    }
    vendored.write_bytes(contents[intruder])
    assert not works(env, "import db")
    fix = symcheck.check(path, env.python).findings[0].fix
    assert fix.commands[0].endswith("--force-reinstall --no-deps db==1.0")


def test_a_linker_script_that_a_wheel_ships_is_no_damage(shop, env):
    real = private_library(shop, env, "hub/libhub.so.12", defining("f"))
    script = shop.write(env.site / "hub/libhub.so", "INPUT(libhub.so.12)\n")
    env.register("hub", "1.0")
    with_hashes(env, "hub", [real, script])
    first = f"import ctypes\ntry: ctypes.CDLL({str(script)!r})\nexcept OSError:"
    goes_on = shop.write("goes_on.py", f"{first} ctypes.CDLL({str(real)!r})")
    assert works(env, goes_on.read_text())
    assert not symcheck.check(goes_on, env.python).findings
    (finding,) = symcheck.check(shop.write("stops.py", f"{first} raise"), env.python).findings
    assert "versioned library" in finding.fix.summary and not finding.fix.commands
