import sys

import pytest

from tests.integrations.projects import assert_imports, module_source, passes, stops
from tests.toolchain import require

# Naming the compiler as tested saves most of the time that a first configuration takes.
START = """\
cmake_minimum_required(VERSION 3.15)
set(CMAKE_C_COMPILER_FORCED TRUE)
project(sample C)
include(Symcheck)
"""
EXTENSION = """\
add_library(ext MODULE ext.c)
set_target_properties(ext PROPERTIES PREFIX "" INSTALL_RPATH "${RPATH}")
symcheck_target(ext PYTHON "${PYTHON}")
install(TARGETS ext DESTINATION pkg)
"""


def configure(*options):
    require("ninja")
    folder = passes("symcheck", "--cmake-dir").strip()
    given = (f"-DCMAKE_MODULE_PATH={folder}", f"-DPYTHON={sys.executable}", *options)
    return ("cmake", "-GNinja", "-S", "the source", "-B", "the build", *given)


def test_the_build_and_then_the_install_are_checked(shop):
    """The library is installed after the module, and CMake strips the build's search path."""
    rest = "add_library(aid SHARED help.c)\ninstall(TARGETS aid DESTINATION pkg/lib)\n"
    shop.write("the source/CMakeLists.txt", f"{START}add_subdirectory(ext)\n{rest}")
    shop.write("the source/help.c", "int help(void) { return 1; }")
    shop.write("the source/ext/ext.c", module_source("ext", "help"))
    shop.write("the source/ext/CMakeLists.txt", EXTENSION)
    build = ("cmake", "--build", "the build")
    install = ("cmake", "--install", "the build", "--prefix", "site")

    passes(*configure())
    output = stops(*build)
    assert "ext/ext.so: will not load" in output and "1 symbol is unresolved:\n    help" in output

    shop.write("the source/ext/CMakeLists.txt", EXTENSION + "target_link_libraries(ext aid)")
    assert ": loads" in passes(*build)
    output = stops(*install)
    assert "error[library-unreachable]" in output and "$ORIGIN/lib" in output

    passes(*configure("-DRPATH=$ORIGIN/lib"))
    passes(*build)
    assert "site/pkg/ext.so: loads" in passes(*install)
    assert_imports("import pkg.ext", "site")


def test_cross_compilation_is_skipped(shop):
    shop.write("the source/CMakeLists.txt", START + EXTENSION)
    shop.write("the source/ext.c", module_source("ext", "gone"))
    assert "symcheck: skipped ext" in passes(*configure("-DCMAKE_SYSTEM_NAME=Linux"))
    passes("cmake", "--build", "the build")


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("symcheck_target(gone)", "`gone` is not a target"),
        ("add_library(a INTERFACE)\nsymcheck_target(a)", "neither a module nor a shared library"),
        ("symcheck_target(a b)", "usage: symcheck_target"),
    ],
)
def test_misuse(shop, lines, complaint):
    shop.write("the source/CMakeLists.txt", START.replace("sample C", "sample NONE") + lines)
    assert complaint in stops(*configure())
