"""A folder of wheels is one release."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

import symcheck
from tests.releases.support import NEW_GLIBC, OLD_GLIBC, OURS, command, regressions, wheel
from tests.wheels.building import ORIGIN, library, module

PLATFORMS = (OLD_GLIBC, "manylinux_2_24_x86_64", NEW_GLIBC)
PYTHONS = ("cp38-abi3", "cp39-abi3", OURS)


def rows(text):
    return [re.split("  +", line) for line in text.splitlines() if line.startswith("cp3")]


def test_wheels_are_found_in_the_folders_of_artifacts(shop):
    members = {"demo/ext.so": module(shop, "ext.so")}
    folders = ("dist/a", "dist/b/c", "dist/named.whl")
    paths = [wheel(shop, members, f, platform=p) for f, p in zip(folders, PLATFORMS, strict=True)]
    for ignored in ("dist/.cache", "dist/env/lib", "dist/package/data"):
        shop.write(f"{ignored}/broken-1-py3-none-any.whl", "")
    shop.write("dist/env/pyvenv.cfg", "")
    shop.write("dist/package/__init__.py", "")
    report = symcheck.check(["dist", paths[0]])
    assert [r.path for r in report.results if r.path.endswith(".whl")] == list(map(str, paths))


def test_what_goes_with_wheels_is_skipped_and_counted(shop, capsys):
    path = wheel(shop, {"demo/ext.so": module(shop, "ext.so")})
    for name in ("demo-1.0.tar.gz", "s/e-1.zip", f"{path.name}.publish.attestation", "c.conda"):
        shop.write(f"dist/{name}", "text")
    for targets in (["dist"], sorted((shop.root / "dist").iterdir())):
        status, out, _ = command(capsys, *targets)
        assert (status, out.splitlines()[-1][:15]) == (0, "skipped 4 files")
    assert "skipped 4 files" in command(capsys, "dist", "--format=json")[2]
    status, _, err = command(capsys, "dist/demo-1.0.tar.gz")
    assert (status, "no shared objects or wheels" in err) == (2, True)
    assert "no such file" in command(capsys, path, "dist/absent.tar.gz")[2]


def test_the_table(shop, capsys):
    helper = library(shop, "libhelper.so")
    built = module(shop, "ext.so", helper, ORIGIN, uses=["helper", "getrandom"])
    for platform in (OLD_GLIBC, NEW_GLIBC):
        wheel(shop, {"demo/ext.so": built, "demo/libhelper.so": helper}, platform=platform)
    status, out, _ = command(capsys, "dist")
    size, lowest = f"{helper.stat().st_size // 1000} kB", "manylinux_2_26"
    assert rows(out) == [
        [f"{OURS}-{OLD_GLIBC}", "breaks a promise", lowest, size, "error[wheel-tag]"],
        [f"{OURS}-{NEW_GLIBC}", "loads", lowest, size],
    ]
    assert (status, out.splitlines()[-1]) == (
        1,
        "2 wheels (breaks a promise: 1, loads: 1); 1 error",
    )
    assert f"{symcheck.check('dist')}\n" == out
    assert rows(command(capsys, "dist", "-q")[1]) == []


def test_a_shared_fault_is_told_once_and_another_is_not_hidden(shop, capsys):
    for platform, function in zip(PLATFORMS, ("lost", "lost", "other"), strict=True):
        wheel(shop, {"demo/ext.so": module(shop, "ext.so", uses=[function])}, platform=platform)
    out = command(capsys, "dist")[1]
    assert (out.count("    lost\n"), out.count("    other\n")) == (1, 1)
    assert f"the same goes for 1 other wheel: `{OURS}-{PLATFORMS[1]}`" in out
    assert [row[1] for row in rows(out)] == ["will not load"] * 3
    assert command(capsys, "dist", "-v")[1].count("    lost\n") == 2
    assert command(capsys, "dist", "--format=github")[1].count("::error ") == 3


def test_a_fix_that_names_each_python_is_still_told_once(shop, capsys):
    members = {"demo/ext.so": module(shop, "ext.so")}
    for python in ("cp312-cp312", "cp313-cp313", "cp313-cp313t"):
        wheel(shop, members, python=python, platform="manylinux_2_17_s390x")
    assert command(capsys, "dist")[1].count("error[wrong-architecture]: ") == 1


def test_names_stay_text_in_the_table(shop, capsys):
    for folder in ("dist/a\x1b[2J", "dist/b\n::error::"):
        wheel(shop, {"demo/ext.so": module(shop, "ext.so")}, folder)
    out = command(capsys, "dist")[1]
    assert "dist/a\\x1b[2J/demo" in out and "dist/b\\n::error::/demo" in out


def test_the_report_does_not_depend_on_the_workers(shop, forking, capsys, scratch):
    for platform in PLATFORMS:
        wheel(shop, {"demo/ext.so": module(shop, "ext.so", uses=["lost"])}, platform=platform)
    shop.write("dist/broken-1-py3-none-any.whl", "text")
    alone, together = (command(capsys, "dist", "--format=json", "--jobs", n) for n in (1, 3))
    assert alone == together
    assert (alone[0], alone[1].count('"fails"'), alone[2].count("not a zip")) == (2, 6, 1)
    assert not list(scratch.iterdir())


def test_an_interrupted_run_leaves_nothing_behind(shop, scratch):
    built = module(shop, "ext.so")
    for number in range(60):
        wheel(shop, {f"demo/m{n}/ext.so": built for n in range(20)}, name=f"demo{number}")
    child = subprocess.Popen([sys.executable, "-m", "symcheck", "dist", "--jobs=2"])
    while child.poll() is None and not any(names for _, _, names in os.walk(scratch)):
        time.sleep(0.01)
    child.send_signal(signal.SIGTERM)
    assert child.wait() == 128 + signal.SIGTERM
    assert not list(scratch.iterdir())


def test_a_wheel_that_lacks_what_its_siblings_have(shop):
    lean = {"demo/ext.so": module(shop, "ext.so")}
    extras = {"demo/fast.so": module(shop, "fast.so"), "demo/libx.so.1": library(shop, "libx.so.1")}
    paths = [wheel(shop, lean | (extras if p != OURS else {}), python=p) for p in PYTHONS]
    report = symcheck.check("dist", strict=True)
    assert regressions(report) == [
        ("note", "it lacks `demo.fast`, which most of its siblings have"),
        ("note", "it lacks `libx.so.1`, which most of its siblings have"),
    ]
    assert ([r.path for r in report.results if r.findings], report.ok) == ([str(paths[2])], True)


def test_siblings_may_differ_as_builds_do(shop):
    """In hashes and versions, in what another image bundles, and in what only one has."""
    for n, python in enumerate(PYTHONS):
        name, helper = f"{n}f2b9c1de4a07__mypyc.so", f"libx-{n}a2b3c4d.so.1.{n}"
        members = {name: module(shop, name), f"demo.libs/{helper}": library(shop, helper)}
        wheel(shop, members | ({} if n else {"only.so": module(shop, "only.so")}), python=python)
    wheel(shop, {name: shop.root / name}, platform=NEW_GLIBC)
    wheel(shop, {"demo/__init__.py": ""}, python="py3-none", platform="any")
    wheel(shop, {"demo/__init__.py": ""}, platform="win_amd64")
    wheel(shop, {"other/__init__.py": ""}, name="other")
    assert regressions(symcheck.check("dist")) == []


@pytest.mark.parametrize(("holders", "is_noted"), [("x86_64 i686", False), ("x86_64 s390x", True)])
def test_a_module_for_one_kind_of_processor_is_not_expected_of_others(shop, holders, is_noted):
    lean = {"demo/ext.abi3.so": module(shop, "ext.so")}
    for machine in (*holders.split(), "aarch64"):
        extra = {} if machine == "aarch64" else {"demo/simd.abi3.so": module(shop, "simd.so")}
        wheel(shop, lean | extra, platform=f"manylinux_2_17_{machine}")
    note = ("note", "it lacks `demo.simd`, which most of its siblings have")
    assert regressions(symcheck.check("dist")) == ([note] if is_noted else [])


@pytest.mark.parametrize(
    ("settings", "flags", "status"),
    [
        ("", [], 0),
        ("", ["--require-verdict"], 1),
        ("require-verdict = true", [], 1),
        ("require-verdict = true", ["--no-require-verdict"], 0),
        ("require-verdict = true\nignore = [{path = '*-freebsd_*'}]", [], 0),
        ("require-verdict = true\nignore = ['wheel-tag']", [], 1),
    ],
)
def test_requiring_a_verdict(shop, capsys, settings, flags, status):
    shop.write("pyproject.toml", f"[tool.symcheck]\n{settings}")
    wheel(shop, {"demo/ext.so": module(shop, "ext.so")})
    unknown = wheel(shop, {"demo/ext.so": module(shop, "ext.so")}, platform="freebsd_14_0_amd64")
    found, _, err = command(capsys, *flags, "check", "dist")
    assert (found, str(unknown) in err) == (status, bool(status))


def test_only_a_wheels_own_verdict_is_required(shop, capsys):
    leftover = library(shop, "libleft.so", uses=["absent"])
    path = wheel(shop, {"demo/ext.so": module(shop, "ext.so"), "demo.libs/libleft.so": leftover})
    assert "unknown" in [result.verdict for result in symcheck.check(path).results]
    assert command(capsys, path, "--require-verdict")[0] == 0


def test_a_build_is_not_held_to_the_setting(shop, capsys):
    shop.write("pyproject.toml", "[tool.symcheck]\nrequire-verdict = true")
    driver = library(shop, "libcuda.so.1")
    built = module(shop, "ext.so", driver, uses=["helper"])
    driver.unlink()
    if symcheck.check(built).ok or "library-not-found" not in str(symcheck.check(built)):
        pytest.skip("this machine has the driver")
    assert command(capsys, "--in-build", built)[0] == 0
    assert command(capsys, "--in-build", built, "--require-verdict")[0] == 1


def test_exclude_in_the_settings_adds_to_the_flag(shop, capsys):
    one, two = library(shop, "libone.so.1"), library(shop, "libtwo.so.2", defines="two")
    path = wheel(shop, {"demo/ext.so": module(shop, "ext.so", one, two, uses=["helper", "two"])})
    assert command(capsys, path, "--exclude=libtwo.so.2")[0] == 1
    shop.write("pyproject.toml", "[tool.symcheck]\nexclude = ['libone.so*']")
    assert [command(capsys, path, *more)[0] for more in ([], ["--exclude=libtwo.so.2"])] == [1, 0]
