"""symcheck itself on a Windows CPython, with that Python's own imports as the judge."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.real.foreign_wheels import MACOS, WINDOWS
from tests.real.foreign_wheels import wheel as released
from tests.real.installs import UnavailableError
from tests.systems import wine
from tests.systems.pe_writer import Dll, module
from tests.toolchain import Workshop, unavailable
from tests.wheels import building

pytestmark = pytest.mark.real


@pytest.fixture(scope="module", autouse=True)
def installed():
    try:
        wine.windows_python()
    except UnavailableError as error:
        unavailable(str(error))
    wine.install("--reinstall-package=symcheck", Path(__file__).parents[2], "numpy", "kiwisolver")


@pytest.fixture
def shop():
    """On the drive C:, with a space in its name."""
    with tempfile.TemporaryDirectory(dir=wine.DRIVE, prefix="my work ") as folder:
        yield Workshop(folder)


def run(shop, *arguments, **options):
    done = wine.run("-m", "symcheck", *arguments, cwd=shop.root, **options)
    assert "Traceback" not in done.stderr and "could not be made" not in done.stderr, done.stderr
    return done


def faults(shop, *arguments, **options):
    done = run(shop, *arguments, "--format", "json", **options)
    assert done.returncode in (0, 1), done.stderr
    findings = (f for result in json.loads(done.stdout)["results"] for f in result["findings"])
    causes = [finding["cause"] for finding in findings if finding["severity"] == "error"]
    assert done.returncode == bool(causes)
    return causes


def needing_a_library(shop):
    module("ext", {"helper.dll": ["help"]}).write(shop.root / "pkg/ext.pyd")
    return Dll(exports=["help"])


def test_a_file_and_its_real_load(shop):
    helper = needing_a_library(shop)
    assert "DLL load failed" in wine.run("-c", "import pkg.ext", cwd=shop.root).stderr
    assert faults(shop, r"pkg\ext.pyd") == ["library-not-found"]
    assert faults(shop, r"pkg\ext.pyd", "--verify") == ["library-not-found"]
    helper.write(shop.root / "pkg/HELPER.DLL")
    assert faults(shop, rf"C:\{shop.root.name}\pkg\ext.pyd") == []
    assert "helper.dll" in run(shop, "graph", r"pkg\ext.pyd").stdout.lower()
    assert "helper.dll" in run(shop, "show", r"pkg\ext.pyd").stdout


def test_a_script_with_an_added_folder(shop):
    needing_a_library(shop).write(shop.root / "libs/helper.dll")
    opening = "import ctypes, os\nctypes.CDLL(os.path.abspath('pkg/ext.pyd'))\n"
    adding = "import os\nos.add_dll_directory(os.path.abspath('libs'))\n"
    for source, expected in ((opening, ["library-unreachable"]), (adding + opening, [])):
        shop.write("main.py", source)
        assert bool(wine.run("main.py", cwd=shop.root).returncode) == bool(expected)
        assert faults(shop, "main.py") == expected


def test_real_packages(shop):
    shop.write("main.py", "import numpy, kiwisolver, ssl")
    assert wine.run("main.py", cwd=shop.root).returncode == 0
    assert (
        faults(shop, "main.py")
        == faults(shop, "env")
        == faults(shop, "kiwisolver", "--verify")
        == []
    )
    assert "python311.dll" in run(shop, "which", "PyList_New").stdout


def test_a_virtual_environment_that_has_lost_a_library(shop):
    assert wine.run("-m", "venv", "--without-pip", "env", cwd=shop.root).returncode == 0
    site = shop.root / "env/Lib/site-packages"
    wine.install("numpy", site=site)
    assert faults(shop, "numpy", "--python", "env") == []
    next(site.glob("numpy.libs/*openblas*")).unlink()
    real = wine.run("-c", "import numpy", python=shop.root / "env/Scripts/python.exe")
    assert "DLL load failed" in real.stderr
    assert faults(shop, "env", "--python", "env") == ["library-not-found"]


def test_wheels_for_every_system(shop):
    for platform in (WINDOWS, MACOS, "manylinux_2_28_aarch64"):
        shutil.copy(released("markupsafe", platform), shop.root)
    assert faults(shop, ".", "--require-verdict") == []
    broken = building.module(shop, "ext.so", uses=["_ZN5audio4openEi"])
    wheel = building.pack(shop, {"demo/ext.so": broken})
    done = run(shop, rf"dist\{wheel.name}")
    assert done.returncode == 1 and "audio::open(int)" in done.stdout


def test_a_log_and_what_needs_linux(shop):
    log = (
        "ImportError: DLL load failed while importing _C: The specified module could not be found."
    )
    assert "library-not-found" in run(shop, "explain", text=log).stdout
    done = run(shop, "run", "--", "python", "main.py")
    assert done.returncode == 2 and "only on Linux" in done.stderr
