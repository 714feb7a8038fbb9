"""which, flags and causes."""

import json
import sysconfig
from pathlib import Path

import pytest

from symcheck.cli import main
from symcheck.diagnosis.registry import CAUSES
from symcheck.output.causes_page import markdown
from tests.cli.running import run


def which(symbol):
    return json.loads(run("which", symbol, "--format", "json").stdout)


@pytest.mark.parametrize("spelling", ["_ZN3geo4areaEi", "geo::area(int)", "geo::area"])
def test_which_finds_a_library_here(shop, spelling):
    library = shop.cxx_library("libgeo.so", "namespace geo { int area(int x) { return x; } }")
    assert which(spelling) == {
        "schema": 1,
        "symbol": {"name": "_ZN3geo4areaEi", "demangled": "geo::area(int)"},
        "defined_in": [str(library)],
        "releases": [],
    }


@pytest.mark.parametrize(
    "spelling", ["_ZN3c104cuda9SetDeviceEab", "c10::cuda::SetDevice(signed char, bool)"]
)
def test_which_knows_releases_that_are_not_installed(shop, spelling):
    (found,) = which(spelling)["releases"]
    assert found["package"] == "torch"
    assert "2.9.0" in found["releases"]
    assert "2.6.0" not in found["releases"]


@pytest.mark.parametrize(
    ("symbol", "package", "first"),
    [("GLIBCXX_3.4.30", "libstdc++", "12.1.0"), ("getrandom@GLIBC_2.25", "glibc", "2.28")],
)
def test_which_with_symbol_versions(shop, symbol, package, first):
    found = which(symbol)
    assert found["defined_in"]
    assert [(one["package"], one["releases"][0]) for one in found["releases"]] == [(package, first)]


def test_which_includes_the_interpreter(shop):
    text = run("which", "PyType_GetName").stdout
    assert "defined here in" in text
    assert "cpython 3.11" in text


def test_flags_for_python(shop):
    assert run("flags", "python", "--cflags").stdout == f"-I{sysconfig.get_path('include')}\n"
    assert run("flags", "python", "--ldflags").stdout == "\n"


def test_flags_for_a_framework_that_is_not_there(shop):
    done = run("flags", "torch", python=shop.environment().python)
    assert (done.returncode, "torch is not installed" in done.stderr) == (2, True)


def test_every_cause_is_listed_and_explained():
    listed = [line.split()[0] for line in run("causes", python=None).stdout.splitlines()]
    assert listed == sorted(CAUSES)
    assert "_GLIBCXX_USE_CXX11_ABI" in run("causes", "cxx11-abi", python=None).stdout


def test_the_manuals_page_of_causes_is_current():
    page = Path(__file__).parents[2] / "docs" / "causes.md"
    assert page.read_text() == markdown(), "run `nox -s docs`"


@pytest.mark.parametrize("option", ["--help", "-h", "-vvh"])
def test_help_has_its_usage(option, capsys):
    with pytest.raises(SystemExit):
        main(["check", option])
    assert capsys.readouterr().out.startswith("usage: symcheck check [-h]")
