"""Folders and zips of installed packages, and frozen applications."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

import symcheck
from tests.systems import pe_writer
from tests.wheels.building import PYTHON, SUFFIX, found, library, module, pack


@pytest.fixture
def bundle(shop):
    """A folder that the real installer has filled, as a layer."""
    members = {
        "fast/__init__.py": "from . import _c",
        f"fast/_c{SUFFIX}": module(shop, f"_c{SUFFIX}"),
    }
    wheels = [
        pack(shop, members, name="fast"),
        pack(shop, {"front.py": "from back import new"}, name="front", requires=["back", "boto3"]),
        pack(shop, {"back.py": "def new(): pass"}, name="back"),
    ]
    command = ["pip", "install", "-q", "--no-deps", "--offline", "--no-cache", "--target"]
    shop.run(
        sys.executable, "-m", "uv", *command, "layer/python", "--python", sys.executable, *wheels
    )
    return shop.root / "layer/python"


def for_windows(site):
    (site / f"fast/_c{SUFFIX}").unlink()
    pe_writer.module("_c").write(site / f"fast/_c.{PYTHON}-win_amd64.pyd")
    record = site / "fast-1.0.dist-info/RECORD"
    record.write_text(record.read_text().replace(SUFFIX, f".{PYTHON}-win_amd64.pyd"))


DAMAGE = {
    None: lambda site: None,
    "wrong-architecture": for_windows,
    "module-not-found": lambda site: (site / f"fast/_c{SUFFIX}").unlink(),
    "corrupt-file": lambda site: (site / f"fast/_c{SUFFIX}").write_bytes(b"\x7fELF"),
    "dependency-version": lambda site: (site / "back.py").write_text("def old(): pass"),
}


@pytest.mark.parametrize("form", ["layer", "layer/python", "layer.zip"])
@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bundle_agrees_with_the_real_import(shop, bundle, form, cause):
    DAMAGE[cause](bundle)
    shutil.make_archive("layer", "zip", "layer")
    env = shop.environment()
    report = symcheck.check(form, env.python)
    assert found(report) == ([("error", cause)] if cause else [])
    real = subprocess.run(
        [env.python, "-Bc", "import fast, front"], cwd=bundle, capture_output=True
    )
    assert bool(real.returncode) == bool(cause)
    fixes = [fix for f in report.findings for fix in (f.fix, *f.fix.alternatives)]
    commands = [command for fix in fixes for command in fix.commands]
    assert [one for one in commands if "--target" not in one or ".zip" in one] == []


def test_a_bundle_for_another_machine(bundle):
    report = symcheck.check("layer", platform="manylinux_2_34_ppc64le")
    assert ("error", "wrong-architecture") in found(report)
    assert symcheck.check("layer", python_version="3.8").ok is False


def test_what_is_installed_here_does_not_count_for_a_zip(shop, bundle):
    env = shop.environment()
    env.register("back", "1.0", [shop.write(env.site / "back.py", "def new(): pass")])
    (bundle / "back.py").unlink()
    shutil.rmtree(bundle / "back-1.0.dist-info")
    shutil.make_archive("layer", "zip", "layer")
    assert found(symcheck.check("layer", env.python)) == []
    assert found(symcheck.check("layer.zip", env.python)) == [("warning", "module-not-found")]


@pytest.mark.parametrize(("name", "expected"), [("boto3", []), ("yaml", ["warning"])])
def test_the_handlers_own_imports(shop, bundle, name, expected):
    shop.write(bundle / "lambda_function.py", f"import fast, {name}")
    report = symcheck.check(bundle, shop.environment().python)
    assert [finding.severity for finding in report.findings] == expected
    assert report.results[-1].verdict == ("unknown" if expected else "loads")


def test_a_layers_libraries_and_links(shop):
    helper = library(shop, "libhelper.so.1")
    built = module(shop, "ext.so", helper, uses=["helper"])
    with zipfile.ZipFile("layer.zip", "w") as archive:
        archive.write(built, "python/ext.so")
        archive.write(helper, "lib/libhelper.so.1.2")
        link = zipfile.ZipInfo("lib/libhelper.so.1")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "libhelper.so.1.2")
    assert {result.verdict for result in symcheck.check("layer.zip").results} == {"loads"}


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"demo-1.0/PKG-INFO": "", "demo-1.0/setup.py": ""}, "only sdists"),
        ({"demo-1.0-py3-none-any.whl": ""}, "unzip it"),
        ({"notes.txt": ""}, "no packages or shared objects"),
    ],
)
def test_a_zip_of_something_else(shop, members, words):
    with zipfile.ZipFile("some.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(symcheck.InputError, match=words):
        symcheck.check("some.zip")


def test_a_frozen_application(shop):
    own, python = "app/_internal", "libpython{}.{}.so.1.0".format(*sys.version_info)
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    shop.library(f"{own}/{python}", f'char *s = "{suffix}"; void PyModuleDef_Init(void) {{}}')
    helper = library(shop, f"{own}/libhelper.so")
    module(shop, f"{own}/calc/_c{SUFFIX}", helper, uses=["helper"])
    assert not symcheck.check(own).ok
    shop.write(f"{own}/base_library.zip", "")
    report = symcheck.check("app")
    assert report.ok and (report.results[-1].path, report.results[-1].verdict) == ("app", "unknown")
    assert "not followed" in str(report)
    helper.unlink()
    assert found(symcheck.check("app")) == [("error", "library-not-found")]


def test_a_frozen_application_by_its_launcher_and_without_its_archive(shop):
    python = "libpython{}.{}.so.1.0".format(*sys.version_info)
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    shop.library(f"app/_internal/{python}", f'char *s = "{suffix}";')
    shutil.copy("/bin/true", "app/app")
    with pytest.raises(symcheck.InputError, match=r"base_library\.zip is missing"):
        symcheck.check("app")
    shop.write("app/_internal/base_library.zip", "")
    assert str(symcheck.check("app/app")) == str(symcheck.check("app"))


def test_a_bundle_that_python_would_not_find_or_run(shop, bundle):
    shutil.make_archive("nested", "zip", ".", "layer")
    with pytest.raises(symcheck.InputError, match="inside `layer/`"):
        symcheck.check("nested.zip")
    shutil.copytree(bundle, "old/python/lib/python3.8/site-packages")
    with pytest.raises(symcheck.InputError, match="does not look"):
        symcheck.check("old")
    shop.write(bundle / "lambda_function.py", "def handler(:")
    with pytest.raises(symcheck.InputError, match=r"lambda_function\.py:1: not valid Python"):
        symcheck.check("layer")


def test_a_bundled_package_that_imports_what_it_does_not_require(shop, bundle):
    shop.write(bundle / "back.py", "import yaml\ndef new(): pass")
    report = symcheck.check("layer", shop.environment().python)
    assert found(report) == [("warning", "module-not-found")]
