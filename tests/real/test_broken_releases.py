"""Wheels that really shipped broken, each with the release that fixed it. See docs/accuracy.md."""

from urllib.request import urlretrieve

import pytest

import symcheck
from tests.real.installs import CACHE
from tools.catalogue.sources import project_files

pytestmark = pytest.mark.real

LINUX = "manylinux*x86_64"
# The project, the broken and the fixed release, a pattern for their tags, and the cause.
BROKEN = [
    ("pyepr", "1.1.5", "1.2.0", f"cp311-{LINUX}", "loose-requirement"),
    ("pymkv2", "2.3.0", "2.3.1", "any", "undeclared-dependency"),
    ("pyuff", "2.4.1", "2.4.2", "any", "module-not-found"),
    ("pedalboard", "0.9.24", "0.9.26", f"cp313-{LINUX}", "cpu-level"),
    ("pydivsufsort", "0.0.12", "0.0.14", "cp311-macosx*arm64", "wheel-tag"),
    ("deltalake", "0.6.4", "0.7.0", "abi3-macosx_1?_?_arm64", "wheel-tag"),
    # These were found apart from the rules, in their projects' bug reports.
    ("anyio", "1.2.2", "1.2.3", "any", "module-not-found"),
    ("cramjam", "2.6.2", "2.7.0", "cp39-macosx_10_7_x86_64", "os-version"),
    ("ctranslate2", "4.5.0", "4.6.0", f"cp312-{LINUX}", "executable-stack"),
    ("fsspec", "2025.3.1", "2025.3.2", "any", "wheel-tag"),
    ("ggsql-jupyter", "0.2.7", "0.3.0", "macosx_11_0_arm64", "library-unreachable"),
    ("gofit", "0.2", "0.3", "cp38-win_amd64", "wheel-tag"),
    ("meshpy", "2025.1.1", "2026.1", "cp312-win_amd64", "library-not-found"),
    ("microsandbox", "0.6.10", "0.6.12", LINUX, "load-forbidden"),
    ("networkit", "11.1", "11.1.post1", f"cp311-{LINUX}", "library-unreachable"),
    ("pottery", "1.0.8", "1.0.9", "any", "undeclared-dependency"),
    ("pyjion", "1.2.1", "1.2.2", "cp310-macosx*x86_64", "wheel-tag"),
    ("pypolyline", "0.2.74", "0.2.75", "cp39-macosx_11_0_arm64", "wheel-tag"),
    ("regopy", "1.4.0", "1.5.2", "cp312-musllinux*x86_64", "libc-mismatch"),
    ("robust-laplacian", "0.2.3", "0.2.4", "cp39-macosx_11_0_arm64", "wheel-tag"),
    ("scikit-misc", "0.3.1", "0.4.0", f"cp311-{LINUX}", "loose-requirement"),
    ("swmmio", "0.4.0", "0.4.1", "any", "module-not-found"),
]
# What else is wrong with a fixed release. Each is true of its files.
LEFT = {
    "pydivsufsort": {"loose-requirement"},
    "robust-laplacian": {"loose-requirement"},
    "ggsql-jupyter": {"os-version"},
    "microsandbox": {"wheel-tag"},
    "pyjion": {"os-version", "library-not-found"},
}


def wheel(project, version, tags):
    """The wheel as it was first uploaded: a later build may have fixed it."""
    folder = CACHE / "broken-releases" / f"{project}-{version}-{tags.replace('*', '')}"
    if not any(folder.glob("*.whl")):
        named = (one for one in project_files(project) if f"-{version}-" in one.name)
        files = [one for one in named if (folder / one.name).match(f"*-{tags}.whl")]
        file = min(files, key=lambda one: (one.name.count("-"), len(one.name)))
        folder.mkdir(parents=True, exist_ok=True)
        urlretrieve(file.url, folder / "part")
        (folder / "part").rename(folder / file.name)
    return next(folder.glob("*.whl"))


def faults(shop, path, **options):
    report = symcheck.check(path, shop.environment().python, **options)
    return {f.cause for f in report.findings if f.severity != "note"}, report.results[-1].verdict


@pytest.mark.parametrize(("project", "broken", "fixed", "tags", "cause"), BROKEN)
def test_the_fault_is_found_and_goes_with_its_fix(shop, project, broken, fixed, tags, cause):
    assert cause in faults(shop, wheel(project, broken, tags))[0]
    causes, verdict = faults(shop, wheel(project, fixed, tags))
    assert causes == LEFT.get(project, set()) and (causes or verdict == "loads")


@pytest.mark.parametrize(
    ("project", "before", "broken", "fixed", "tags"),
    [
        ("optree", "0.18.0", "0.19.0", "0.19.1", "cp312-win_amd64"),
        ("pillow", "9.2.0", "9.3.0", "9.4.0", "cp37m-win_amd64"),
    ],
)
def test_a_newer_visual_cxx_runtime(shop, project, before, broken, fixed, tags):
    since = wheel(project, before, tags)
    assert faults(shop, wheel(project, broken, tags), since=since)[0] == {"regression"}
    assert faults(shop, wheel(project, fixed, tags), since=since) == (set(), "loads")


def test_a_damaged_module_is_refused(shop):
    with pytest.raises(symcheck.InputError, match="is damaged"):
        faults(shop, wheel("qcs-sdk-python", "0.21.14", f"cp312-{LINUX}"))


def test_numpy_is_no_excuse_for_a_missing_library(shop):
    assert (
        "library-not-found"
        in faults(shop, wheel("casadi", "3.8.2", "abi3-manylinux2014_x86_64"))[0]
    )


@pytest.mark.parametrize(
    ("project", "version", "tags"),
    [("deltalake", "0.7.0", "*universal2"), ("debugpy", "1.8.23", "any")],
)
def test_a_sound_wheel_that_looks_broken(shop, project, version, tags):
    assert faults(shop, wheel(project, version, tags)) == (set(), "loads")
