"""Whole releases get verdicts, and those for aarch64 and musl are held to real imports."""

import json
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

import symcheck
from tests.real import foreign_wheels
from tests.real.other_pythons import aarch64_python, musl_python
from tests.real.releases import PROJECTS, release_of

pytestmark = pytest.mark.real

# These import no other package.
IMPORTS = {
    "bcrypt": "bcrypt",
    "bitarray": "bitarray",
    "cffi": "_cffi_backend",
    "charset-normalizer": "charset_normalizer.md",
    "greenlet": "greenlet",
    "hiredis": "hiredis",
    "kiwisolver": "kiwisolver",
    "lxml": "lxml.etree",
    "markupsafe": "markupsafe._speedups",
    "msgspec": "msgspec",
    "orjson": "orjson",
    "pillow": "PIL.Image",
    "psutil": "psutil",
    "psycopg2-binary": "psycopg2",
    "pyyaml": "yaml._yaml",
    "pyzmq": "zmq",
    "rapidfuzz": "rapidfuzz.fuzz_cpp",
    "regex": "regex",
    "tokenizers": "tokenizers",
    "zstandard": "zstandard",
}
DAMAGED = ("greenlet", "kiwisolver", "msgspec", "orjson", "pillow", "psycopg2-binary")
KNOWN_FAULTS = {
    ("macosx", "lightgbm"): {"library-not-found"},
    ("macosx", "protobuf"): {"os-version"},
}
SYSTEMS = {
    "aarch64": ("manylinux*aarch64", aarch64_python),
    "musl": ("musllinux*x86_64", musl_python),
}


@pytest.mark.parametrize("project", PROJECTS)
def test_every_cpython_wheel_of_a_release_loads(shop, project):
    report = symcheck.check(release_of(project), shop.environment().python)
    wheels = {Path(r.path).name: r.verdict for r in report.results if r.path.endswith(".whl")}
    assert {verdict for name, verdict in wheels.items() if "-cp" in name} == {"loads"}
    assert [finding for finding in report.findings if finding.severity != "note"] == []


@pytest.mark.parametrize("project", foreign_wheels.PROJECTS)
@pytest.mark.parametrize("system", foreign_wheels.SYSTEMS)
def test_the_wheels_for_windows_and_macos_get_verdicts(system, project):
    report = symcheck.check(release_of(project, system))
    wheels = {Path(r.path).name: r.verdict for r in report.results if r.path.endswith(".whl")}
    unjudged = [name for name, verdict in wheels.items() if verdict == "unknown"]
    assert [name for name in unjudged if not re.search("-(pp|graalpy|cp27)", name)] == []
    faults = {finding.cause for finding in report.findings if finding.severity != "note"}
    assert faults == KNOWN_FAULTS.get((system, project), set())


def wheel_for_3_11(project, platform):
    folder = release_of(project)
    stable = (w for w in folder.glob(f"*-abi3-*{platform}*") if not re.search("-cp31[2-9]", w.name))
    return next(iter((*folder.glob(f"*-cp311-cp311-*{platform}*"), *stable)))


def without_a_library(wheel, folder):
    """A copy that lacks the first of its vendored libraries, or else of its modules."""
    copy = folder / wheel.name
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(copy, "w") as damaged:
        libraries = (name for name in whole.namelist() if ".so" in name and "test" not in name)
        lost = min(libraries, key=lambda name: (".libs/" not in name, name))
        for name in whole.namelist():
            if name != lost:
                damaged.writestr(name, whole.read(name))
    return copy


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(
    ("project", "is_whole"), [*((p, True) for p in IMPORTS), *((p, False) for p in DAMAGED)]
)
def test_the_verdict_agrees_with_a_real_import(shop, system, project, is_whole):
    platform, python = SYSTEMS[system]
    wheel = wheel_for_3_11(project, platform)
    wheel = wheel if is_whole else without_a_library(wheel, shop.root)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    modules = [IMPORTS[project], *(["PIL._imagingcms"] if project == "pillow" else [])]
    script = f"import sys; sys.path.insert(0, 'site'); list(map(__import__, {json.dumps(modules)}))"
    real = subprocess.run([*python(), "-c", script], capture_output=True, text=True)
    assert bool(real.returncode) != is_whole, real.stderr
    report = symcheck.check(wheel, shop.environment().python)
    assert (report.results[-1].verdict, report.ok) == ("loads" if is_whole else "fails", is_whole)
