"""What a check inside a build lets through, and what it does not."""

import json

import pytest

from symcheck.cli import main
from tests.integrations.projects import module_source

HELP = "int help(void) { return 1; }"
DEPENDS = "[project]\ndependencies = ['helper>=1']\n"
STAGED = "--install-root=stage"


@pytest.fixture
def venv(shop, monkeypatch):
    monkeypatch.delenv("CIBUILDWHEEL", raising=False)
    made = shop.environment()
    monkeypatch.setenv("VIRTUAL_ENV", str(made.root))
    return made


@pytest.fixture
def check(venv, capsys):
    def run(*words):
        status = main(["--format=json", *(words or ["--in-build"]), "stage/pkg/ext.so"])
        (result,) = json.loads(capsys.readouterr().out)["results"]
        return status, result["verdict"], [(f["severity"], f["cause"]) for f in result["findings"]]

    return run


def needing(shop, library, *flags, calls=("help",)):
    built = shop.library(library, HELP)
    source = module_source("ext", *calls)
    shop.library("stage/pkg/ext.so", source, f"-L{built.parent}", f"-l:{built.name}", *flags)
    return built


@pytest.mark.parametrize(
    ("option", "project", "variables", "is_excused"),
    [
        (STAGED, "", {}, False),
        (STAGED, DEPENDS, {}, True),
        (STAGED, DEPENDS.replace(">=1", '; os_name == "nt"'), {}, False),
        (STAGED, DEPENDS.replace("helper", "present"), {}, False),
        (STAGED, "", {"CIBUILDWHEEL": "1"}, True),
        (STAGED, "", {"PYTHONPATH": "pip-build-env-x/site"}, True),
        ("--in-build", "", {}, True),
    ],
)
def test_an_absent_library(shop, venv, check, monkeypatch, option, project, variables, is_excused):
    needing(shop, "libhelp.so").unlink()
    venv.register("present", "1")
    shop.write("pip-build-env-x/site/sitecustomize.py", "")
    shop.write("pyproject.toml", project)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    excused = (0, "unknown", [("note", "library-not-found")])
    failed = (1, "fails", [("error", "library-not-found")])
    assert check(option, "--strict") == (excused if is_excused else failed)


def test_a_library_that_the_backend_will_add_from_the_sources(shop, check):
    needing(shop, "src/pkg/libhelp.so", "-Wl,-rpath,$ORIGIN")
    shop.write("pyproject.toml", "")
    assert check(STAGED) == (0, "loads", [])


def test_a_builder_needs_no_gpu_driver(shop, check):
    needing(shop, "libnvidia-made-up.so.1").unlink()
    assert check(STAGED)[:2] == (0, "unknown")


def test_nothing_excuses_losing_a_library_of_the_same_package(shop, check):
    needing(shop, "stage/pkg/lib/libhelp.so")
    shop.write("pyproject.toml", DEPENDS)
    assert check(STAGED) == (1, "fails", [("error", "library-unreachable")])


def test_origin_reaches_the_neighbours_in_site_packages(shop, venv, check):
    """Through two of them, the second from a library of the package."""
    shop.library(f"{venv.site}/deep/libdeep.so", "int deep(void) { return 1; }")
    link = (f"-L{venv.site}/deep", "-ldeep", "-Wl,-rpath,$ORIGIN/../../deep")
    shop.library("stage/pkg/lib/libown.so", "int own(void) { return deep(); }", *link)
    link = ("-Lstage/pkg/lib", "-lown", "-Wl,-rpath,$ORIGIN/lib:$ORIGIN/../helper")
    needing(shop, f"{venv.site}/helper/libhelp.so", *link, calls=("help", "own"))
    assert check(STAGED) == (0, "loads", [])


def test_a_wrong_abi_fails_beside_an_absent_dependency(shop, check):
    function = "#include <string>\nstd::string name()"
    shop.cxx_library(
        "stage/pkg/libold.so", function + "{ return {}; }", "-D_GLIBCXX_USE_CXX11_ABI=0"
    )
    absent = shop.library("libhelp.so", HELP)
    link = ("-Lstage/pkg", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lold", "-lhelp")
    shop.cxx_library("stage/pkg/ext.so", function + "; void f() { name(); }", *link)
    absent.unlink()
    shop.write("pyproject.toml", DEPENDS)
    assert check(STAGED) == (1, "fails", [("error", "cxx11-abi"), ("note", "library-not-found")])


@pytest.mark.parametrize("project", [DEPENDS, "[tool.symcheck]\nafter = ['host']"])
def test_a_forgotten_link_fails_beside_an_absent_dependency(shop, check, project):
    needing(shop, "libhelp.so", calls=("help", "omp_get_max_threads"))
    shop.write("pyproject.toml", project)
    findings = [("error", "missing-link"), ("note", "library-unreachable")]
    assert check(STAGED) == (1, "fails", findings)


@pytest.mark.parametrize(
    ("function", "project", "status"),
    [
        ("host_call", "", 1),
        ("host_call", DEPENDS, 0),
        ("host_call", "[tool.symcheck]\nafter = ['host']", 0),
        ("__asan_made_up", "", 0),
    ],
)
def test_a_symbol_that_nothing_here_defines(shop, check, function, project, status):
    shop.library("stage/pkg/ext.so", module_source("ext", function))
    shop.write("pyproject.toml", project)
    assert check()[0] == status


@pytest.mark.parametrize(("package", "verdict"), [("src/pkg", "unknown"), ("stage/pkg", "loads")])
def test_a_sibling_that_the_package_makes_global(shop, check, package, verdict):
    shop.library("stage/pkg/base.so", module_source("base") + "int shared(void) { return 1; }")
    shop.library("stage/pkg/ext.so", module_source("ext", "shared"))
    start = "import os, sys\nsys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)\nfrom . import base"
    shop.write(f"{package}/__init__.py", start)
    shop.write("pyproject.toml", "")
    assert check(STAGED)[:2] == (0, verdict)


def test_a_library_is_checked_through_the_extension_that_needs_it(shop, check):
    shop.library("stage/pkg/libhelp.so", "int help(void) { return back(); }")
    source = module_source("ext", "help") + "int back(void) { return 1; }"
    shop.library("stage/pkg/ext.so", source, "-Lstage/pkg", "-lhelp", "-Wl,-rpath,$ORIGIN")
    assert check(STAGED, "stage/pkg/libhelp.so") == (0, "loads", [])


@pytest.mark.parametrize(
    "words", [["--in-build"], ["--in-build", "gone.so"], ["--install-root=gone", "ext.so"]]
)
def test_bad_input(venv, capsys, words):
    assert main(words) == 2
    assert "could not be made" not in capsys.readouterr().err
