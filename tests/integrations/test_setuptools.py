import importlib.metadata
import os
import sys
import zipfile
from pathlib import Path

import pytest

from tests.integrations.projects import (
    PIP_WHEEL,
    REPOSITORY,
    assert_imports,
    module_source,
    passes,
    run,
    stops,
    unpack_wheel,
)
from tests.toolchain import require

SETUP = (sys.executable, "setup.py", "-q")
IMPORTS = """\
import os, shutil
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext as plain
from symcheck.integrations.setuptools import SymcheckMixin, build_ext
"""


def project(shop, *calls, extension="", more="", prelude="", command="build_ext"):
    """The package `pkg`, in src/, with the extension `pkg.ext`."""
    shop.write("src/pkg/__init__.py", "")
    shop.write("ext.c", module_source("ext", *calls))
    shop.write(
        "setup.py",
        f"{IMPORTS}{prelude}\nsetup(name='pkg', version='1', packages=['pkg'], "
        f"package_dir={{'': 'src'}}, cmdclass={{'build_ext': {command}}}, "
        f"ext_modules=[Extension('pkg.ext', ['ext.c'], {extension})], {more})",
    )


def linked_to(shop, library, rpath):
    shop.library(library, "int help(void) { return 1; }")
    folder = os.path.dirname(library)
    return f"libraries=['help'], library_dirs=[{folder!r}], runtime_library_dirs={rpath!r}"


@pytest.mark.parametrize("steps", ["build", "build_ext", "build_ext --inplace"])
def test_a_library_that_is_package_data(shop, steps):
    extension = linked_to(shop, "src/pkg/libhelp.so", ["$ORIGIN"])
    project(shop, "help", extension=extension, more="package_data={'pkg': ['*.so']}")
    assert ": loads" in passes(*SETUP, *steps.split())


def test_a_library_that_the_wheel_would_lack(shop):
    """It works in place, and is the classic surprise after an install."""
    extension = linked_to(shop, "src/pkg/libhelp.so", ["$ORIGIN"])
    project(shop, "help", extension=extension)
    assert "needs `libhelp.so`" in stops(*SETUP, "build")


def test_a_subclass_that_copies_a_library_after_the_link(shop):
    prelude = """
class Copying(build_ext):
    def run(self):
        super().run()
        shutil.copy("vendor/libhelp.so", os.path.join(self.build_lib, "pkg"))
"""
    extension = linked_to(shop, "vendor/libhelp.so", ["$ORIGIN"])
    project(shop, "help", extension=extension, prelude=prelude, command="Copying")
    assert passes(*SETUP, "build", "--build-lib=site").count(": loads") == 1
    assert_imports("import pkg.ext", "site")


def test_the_mixin_checks_even_as_the_last_base(shop):
    project(shop, "gone", prelude="class Late(plain, SymcheckMixin): pass", command="Late")
    assert "error[unresolved-symbol]" in stops(*SETUP, "build")


def test_an_editable_install_checks_the_file_in_the_sources(shop):
    editable = (sys.executable, "-c", "import setuptools.build_meta as b; b.build_editable('dist')")
    project(shop, "omp_get_max_threads")
    status, output = run(*editable)
    assert status and "src/pkg/ext." in output and "error[missing-link]" in output
    project(shop, "omp_get_max_threads", extension="libraries=['gomp']")
    passes(*editable)
    assert_imports("import pkg.ext", "src")


def test_an_optional_extension_is_reported_and_let_through(shop):
    project(shop, "gone", extension="optional=True")
    assert "error[unresolved-symbol]" in passes(*SETUP, "build")


def test_settings(shop):
    project(shop, "host_call")
    shop.write("pyproject.toml", "[tool.symcheck]\nignore = [{symbol = 'host_*'}]")
    assert "1 finding ignored" in passes(*SETUP, "build")
    shop.write("pyproject.toml", "[tool.symcheck]\nstrct = true")
    assert "did you mean `strict`?" in stops(*SETUP, "build")


def test_cross_compilation_is_skipped(shop):
    compiler = ("aarch64" if os.uname().machine == "x86_64" else "x86_64") + "-linux-gnu-gcc"
    require(compiler)
    project(shop, "gone")
    variables = os.environ | {"CC": compiler, "LDSHARED": f"{compiler} -shared"}
    assert "skipped: it is cross-compiled" in passes(*SETUP, "build", env=variables)


def backend_wheel(shop):
    """Stands in for an index: it lends an isolated build our setuptools and symcheck, only."""
    lent = shop.root / "lent"
    lent.mkdir()
    (lent / "symcheck").symlink_to(REPOSITORY / "symcheck")
    for name in ("setuptools", "cxxfilt", "lief", "packaging", "pycxxfilt", "pyelftools"):
        distribution = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (lent / top).symlink_to(distribution.locate_file(top))
    Path("wheels").mkdir()
    with zipfile.ZipFile("wheels/tools-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tools.pth", str(lent))
        wheel.writestr(
            "tools-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tools\nVersion: 1"
        )
        wheel.writestr("tools-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tools-1.dist-info/RECORD", "")


def test_under_pips_isolation(shop, tmp_path_factory):
    """The library comes with a run-time dependency, which pip keeps from the build."""
    backend_wheel(shop)
    system = "[build-system]\nrequires = ['tools']\nbuild-backend = 'setuptools.build_meta'"
    shop.write("pyproject.toml", system)
    site = tmp_path_factory.mktemp("site")
    extension = linked_to(shop, f"{site}/helper/libhelp.so", ["$ORIGIN/../helper"])
    build = (*PIP_WHEEL, "--find-links=wheels", ".")
    # pytest is in the outer environment, so this also shows that symcheck does not look there.
    more = "install_requires=['pytest']"

    project(shop, "help", "omp_get_max_threads", extension=extension, more=more)
    assert "error[missing-link]: not linked against `libgomp.so.1`" in stops(*build)

    extension += ", extra_link_args=['-fopenmp']"
    project(shop, "help", "omp_get_max_threads", extension=extension, more=more)
    output = passes(*build)
    assert "cannot tell" in output and "`pytest` may supply it" in output
    assert_imports("import pkg.ext", unpack_wheel(site))
