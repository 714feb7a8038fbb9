"""`--sysroot` with tars and images, and `--env`."""

import gzip
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
import zstandard

import symcheck
from symcheck.host.images import tars
from tests.cli.running import run
from tests.deploying.images import Link, Owned, configuration, layer, layout, saved
from tests.targets.test_sysroot import PYTHON
from tests.wheels.building import MACHINE, library, module

OURS = {"x86_64": "amd64", "aarch64": "arm64"}[MACHINE]
SITE = "usr/local/lib/python3.12/site-packages"
VARIABLE = "LD_LIBRARY_PATH=/opt/vendor/lib"


@pytest.fixture
def base(shop):
    return python_root(shop)


def python_root(shop):
    """The members of a root with this machine's C library, a Python and a module for `helper`."""
    shop.run("gcc", "-w", "-rdynamic", shop.write("python.c", PYTHON), "-o", "program")
    members = {path[1:]: Path(path) for path in re.findall(r"/\S+", shop.run("ldd", "program"))}
    helper = library(shop, "made/libvendor.so.1")
    source = "void helper(void); void PyInit_fast(void) { helper(); }"
    members |= {
        "usr/local/bin/python3.12": shop.root / "program",
        "usr/local/bin/python3": Link("/usr/local/bin/python3.12"),
        "usr/local/lib/python3.12/os.py": "",
        f"{SITE}/fast.so": shop.library("made/fast.so", source, helper),
        "opt/vendor/lib/libvendor.so.1": helper,
        "app/main.py": "import fast",
        "etc/os-release": "ID=debian",
    }
    members = {n: c.read_bytes() if isinstance(c, Path) else c for n, c in members.items()}
    shutil.rmtree(shop.root / "made")
    return members


def image(shop, *layers, **settings):
    settings = {"Env": [VARIABLE], "WorkingDir": "/app"} | settings
    return shop.write("image.tar", layer(saved(list(map(layer, layers)), **settings)))


def outcome(sysroot, target="/app/main.py", **options):
    report = symcheck.check(target, sysroot=sysroot, **options)
    return report.results[0].verdict, [finding.cause for finding in report.findings]


LOADS, UNREACHABLE = ("loads", []), ("fails", ["library-unreachable"])
NO_MODULE = ("fails", ["module-not-found"])


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
@pytest.mark.parametrize("start", ["", "./", "rootfs/"])
def test_a_tar_of_a_tree(shop, base, compression, start):
    tar = shop.write("root.tar", layer({start + n: c for n, c in base.items()}, compression))
    assert outcome(tar) == UNREACHABLE
    assert outcome(tar, env={"LD_LIBRARY_PATH": "/opt/vendor/lib"}) == LOADS


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstandard.compress])
@pytest.mark.parametrize("kind", ["saved", "saved and compressed", "layout", "tar of a layout"])
def test_the_forms_of_an_image(shop, base, compress, kind):
    layers, settings = [compress(layer(base)), compress(bytes(1024))], {"Env": [VARIABLE]}
    members = layout((layers, configuration(OURS, **settings)))
    members = saved(layers, **settings) if kind.startswith("saved") else members
    if kind == "layout":
        for name, content in members.items():
            shop.write(f"image/{name}", content)
    else:
        shop.write("image", layer(members, "gz" if "compressed" in kind else ""))
    assert outcome("image") == LOADS
    assert outcome("image", env={"LD_LIBRARY_PATH": ""}) == UNREACHABLE


@pytest.mark.parametrize(
    ("upper", "expected"),
    [
        ({f"{SITE}/.wh.fast.so": ""}, NO_MODULE),
        ({"usr/local/lib/python3.12/.wh.site-packages": ""}, NO_MODULE),
        ({f"{SITE}/.wh..wh..opq": ""}, NO_MODULE),
        ({f"{SITE}/fast.py": "", f"{SITE}/.wh..wh..opq": ""}, LOADS),
        ({f"{SITE}/.wh.other.so": "", f"{SITE}/": ""}, LOADS),
        ({"opt/vendor/lib/libvendor.so.1": "text"}, ("fails", ["corrupt-file"])),
        ({"opt/vendor/lib": Link("/nowhere")}, ("fails", ["library-not-found"])),
        ({"opt/vendor/.wh.lib": "", "opt/vendor/other/": ""}, ("fails", ["library-not-found"])),
        ({"code": Link("/app"), "code/main.py": "import gone"}, NO_MODULE),
        ({"x.py": "import gone", "app/main.py": Link("x.py", tarfile.LNKTYPE)}, NO_MODULE),
    ],
)
def test_a_later_layer(shop, base, upper, expected):
    assert outcome(image(shop, base, upper)) == expected


@pytest.mark.parametrize(
    ("user", "path", "rights", "expected"),
    [
        ("", "opt/vendor/lib/libvendor.so.1", (0o600,), LOADS),
        ("app", "opt/vendor/lib/libvendor.so.1", (0o600,), ("fails", ["load-forbidden"])),
        ("app", "opt/vendor/lib/libvendor.so.1", (0o600, 1000), LOADS),
        ("app", "opt/vendor/lib/libvendor.so.1", (0o640, 0, 44), LOADS),
        ("app:app", "opt/vendor/lib/libvendor.so.1", (0o640, 0, 44), ("fails", ["load-forbidden"])),
        ("1234", "opt/vendor/lib/libvendor.so.1", (0o640,), LOADS),
        ("app", f"{SITE}/fast.so", (0o700,), ("fails", ["load-forbidden"])),
        ("app", "opt/vendor/", (0o700,), ("fails", ["load-forbidden"])),
        ("app", "app/fast.py", (0o600,), ("fails", ["load-forbidden"])),
    ],
)
def test_what_the_images_user_may_not_read(shop, base, user, path, rights, expected):
    upper = {
        "etc/passwd": "app:x:1000:1000::/home/app:/bin/sh",
        "etc/group": "app:x:1000:\nvideo:x:44:app",
        path: Owned(base.get(path, ""), *rights),
    }
    assert outcome(image(shop, base, upper, User=user)) == expected
    assert outcome(image(shop, base, upper, {path: base.get(path, "")}, User=user)) == LOADS


def test_a_package_that_the_images_user_may_not_enter(shop, base):
    upper = {"app/main.py": "import pkg.part", "app/pkg/": Owned("", 0o700), "app/pkg/part.py": ""}
    (finding,) = symcheck.check("main.py", sysroot=image(shop, base, upper, User="7")).findings
    assert (finding.cause, finding.fix.commands) == ("load-forbidden", ("chmod -R a+rX /app/pkg",))


def test_a_folder_on_the_path_that_the_images_user_may_not_enter(shop, base):
    upper = {"app/main.py": "import mine", "srv/": Owned("", 0o700), "srv/lib/mine.py": ""}
    path = image(shop, base, upper, User="7", Env=["PYTHONPATH=/srv/lib"])
    (result,) = symcheck.check("main.py", sysroot=path).results
    assert "`/srv/lib`, which this user may not enter" in str(result)
    assert not result.hint


def test_an_entrypoint_that_sets_up_the_environment(shop, base):
    def started_by(line):
        script = {"usr/bin/start": f'#!/bin/sh\n{line}\nexec "$@"'}
        return image(shop, base, script, Env=[], Entrypoint=["start"])

    assert outcome(started_by("# activate\necho hello")) == UNREACHABLE
    assert outcome(started_by(f"export {VARIABLE}")) == ("unknown", ["library-unreachable"])
    assert outcome(started_by(". env/bin/activate"), env=dict([VARIABLE.split("=")])) == LOADS


def test_an_opaque_folder_in_place_of_a_link_spares_its_target(shop, base):
    link, folder = {"here": Link(f"/{SITE}")}, {"here/": "", "here/.wh..wh..opq": ""}
    assert outcome(image(shop, base, link, folder)) == LOADS


def test_the_images_copy_of_a_target_comes_first(shop, base):
    path = image(shop, base)
    shop.write("main.py", "import gone")
    shop.write("local.py", "import gone")
    assert outcome(path, "main.py") == outcome(path, "app/main.py") == LOADS
    assert outcome(path, "local.py") == NO_MODULE
    with pytest.raises(symcheck.InputError, match="no such file"):
        symcheck.check("neither.py", sysroot=path)


@pytest.mark.parametrize(
    "settings",
    [
        {"Env": ["PATH=/srv/env/bin:/usr/local/bin"]},
        {"Cmd": ["/srv/env/bin/uvicorn", "main:app"]},
    ],
)
def test_the_python_that_the_image_runs(shop, base, settings):
    own = {
        "srv/env/bin/python": Link("/usr/local/bin/python3"),
        "srv/env/pyvenv.cfg": "home = /usr/local/bin\ninclude-system-site-packages = false",
    }
    report = symcheck.check("main.py", sysroot=image(shop, base, own, **settings))
    assert (report.environment.python, report.results[0].verdict) == (
        "/srv/env/bin/python",
        "fails",
    )


@pytest.mark.parametrize(
    ("user", "expected"), [("app", LOADS), ("1000:1000", LOADS), ("", NO_MODULE)]
)
def test_the_packages_of_the_images_user(shop, base, user, expected):
    own = {
        "etc/passwd": "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh",
        "home/app/.local/lib/python3.12/site-packages/mine.py": "",
        "app/main.py": "import mine",
    }
    assert outcome(image(shop, base, own, User=user)) == expected


def test_of_several_builds_this_processors_is_taken(shop, base):
    ours = [layer(base)], configuration(OURS, Env=[VARIABLE])
    other = [layer({"x": ""})], configuration("riscv64")
    attestation = [b"{}"], configuration("unknown", "unknown")
    assert outcome(shop.write("a.tar", layer(layout(other, attestation, ours)))) == LOADS
    second = [layer({"y": ""})], configuration(OURS)
    with pytest.raises(symcheck.InputError, match="it holds 2 images"):
        outcome(shop.write("b.tar", layer(layout(ours, second))))


@pytest.mark.parametrize(
    ("release", "command"),
    [
        ("debian", "apt-get update && apt-get install libgomp1"),
        ("alpine", "apk add so:libgomp.so.1"),
    ],
)
def test_a_missing_library_gets_one_line_for_the_images_manager(shop, base, release, command):
    gomp = library(shop, "libgomp.so.1")
    built = shop.library("fast.so", "void PyInit_fast(void) { helper(); }", gomp)
    own = {f"{SITE}/fast.so": built, "etc/os-release": f"ID={release}"}
    findings = symcheck.check("main.py", sysroot=image(shop, base, own)).findings
    assert findings[0].fix.commands == (command,)


def test_nothing_leads_out_of_an_image(shop, base, monkeypatch):
    outside, scratch = shop.write("outside/secret.py", ""), shop.root / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    own = {
        f"{SITE}/absolute.py": Link(str(outside)),
        f"{SITE}/relative.py": Link("../" * 20 + str(outside)),
        f"{SITE}/hard.py": Link(str(outside), tarfile.LNKTYPE),
        "door": Link(str(outside.parent)),
        "door/written": "x",
        f"../../..{outside.parent}/climbed": "x",
        "loop": Link("loop"),
        "loop/file": "x",
        "app/main.py": "import absolute\nimport relative\nimport hard",
    }
    assert outcome(image(shop, base, own)) == ("fails", ["module-not-found"] * 3)
    assert list(outside.parent.iterdir()) == [outside] and not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda base: layer(base)[:30_000], "truncated or damaged"),
        (lambda base: layer(base, "gz")[:30_000], "truncated or damaged"),
        (lambda base: b"FROM python:3.12\n" * 99, "is no tar"),
        (lambda base: b"", "is no tar"),
        (lambda base: b"hsqs" + bytes(999), "SquashFS"),
        (lambda base: layer({"manifest.json": "[{}]"}), "malformed"),
        (lambda base: layer(saved([b""]) | {"0/layer.tar": Link("/etc/passwd")}), "is missing"),
        (lambda base: layer(saved([layer(base)], system="windows")), "no image for Linux"),
        (lambda base: layer({"x" * (2 << 20): ""}), "limit of 1 MiB"),
        (lambda base: layer({"zeros": bytes(70 << 20)}, "gz"), "200 times its size"),
        (lambda base: layer({"a": "", "b": ""}), "neither a Python nor a C library"),
    ],
)
def test_a_bad_image_is_refused(shop, base, make, words):
    with pytest.raises(symcheck.InputError, match=words):
        outcome(shop.write("image.tar", make(base)))


def test_the_limit_on_members(shop, base, monkeypatch):
    monkeypatch.setattr(tars, "MAX_MEMBERS", 5)
    with pytest.raises(symcheck.InputError, match="limit of 5 members"):
        outcome(image(shop, base))


def test_a_variable_for_this_machine(shop):
    helper = library(shop, "far/away/libhelper.so")
    built = module(shop, "ext.so", helper, uses=["helper"])
    assert run(built).returncode == 1
    assert run(built, "--env", f"LD_LIBRARY_PATH={helper.parent}").returncode == 0
    assert run(built).returncode == 1
    shop.write("main.py", "import mine")
    shop.write("far/mine.py", "")
    for options in ((), ("--python-version", "3.9")):
        assert run("main.py", "--env=PYTHONPATH=far", *options).returncode == 0
    done = run(built, "--env", "SECRET")
    assert (done.returncode, "NAME=VALUE" in done.stderr) == (2, True)


def test_the_variables_reach_nothing_that_runs_here(shop):
    built = module(shop, "ext.so")
    assert symcheck.check(built, sys.executable, env={"PYTHONHOME": "/nowhere"}).ok


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("image.tar", layer({"a": ""}), "--sysroot"),
        ("image.tar.gz", layer({"a": ""}, "gz"), "--sysroot"),
        ("Dockerfile", "FROM python", "docker save"),
        ("requirements.txt", "numpy", "--fetch"),
        ("uv.lock", "version = 1", "--fetch"),
        ("poetry.lock", "[metadata]", "pylock.toml"),
        ("error.log", "ImportError", "symcheck explain error.log"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_kind_of_file_that_is_not_read(shop, name, content, advice):
    shop.write(name, content)
    done = run(name)
    assert (done.returncode, done.stdout, advice in done.stderr) == (2, "", True)


def test_a_damaged_library_stays_a_finding(shop):
    report = symcheck.check(shop.write("libtext.so", "text"))
    assert [finding.cause for finding in report.findings] == ["corrupt-file"]


def test_an_image_whose_python_cannot_start(shop, base):
    copied = {"opt/e/pyvenv.cfg": "home = /usr/bin", "opt/e/bin/python": Link("/usr/bin/python3")}
    with pytest.raises(symcheck.InputError, match="/opt/e/bin/python cannot start"):
        outcome(image(shop, base, copied, Cmd=["/opt/e/bin/python"]))
    with pytest.raises(symcheck.InputError, match="PYTHONHOME=/nowhere"):
        outcome(image(shop, base, Env=["PYTHONHOME=/nowhere"]))
    assert outcome(image(shop, base, Env=[VARIABLE, "PYTHONHOME=/usr/local"])) == LOADS


def test_an_image_without_python_gets_no_command_for_pip(shop, base):
    del base["usr/local/bin/python3.12"], base["usr/local/bin/python3"]
    (finding,) = symcheck.check("/app/main.py", sysroot=image(shop, base)).findings
    assert ("install Python" in finding.fix.summary, finding.fix.commands) == (True, ())


def test_a_sysroot_that_is_not_there(shop):
    with pytest.raises(symcheck.InputError, match="no such folder or image: gone"):
        outcome("gone")
