import ast

from symcheck.platforms.linux import spelling
from symcheck.remedies.build_systems import build_system_lines
from tests.causes.support import assert_loads, calling, defining, diagnose

PROJECT = """cmake_minimum_required(VERSION 3.15)
project(ext C)
set(TARGET ext)
add_library(ext MODULE src/ext.so.c)
set_target_properties(ext PROPERTIES PREFIX "")
"""


def broken(shop):
    shop.library("my libs/libhelper.so", defining("help"))
    path = shop.library("ext.so", calling("help"))
    return path, diagnose(path, "missing-link").fix.build_systems


def test_the_cmake_lines_mend_a_cmake_build(shop):
    path, lines = broken(shop)
    shop.write("CMakeLists.txt", PROJECT + "\n".join(lines["cmake"]))
    shop.run("cmake", ".")
    shop.run("cmake", "--build", ".")
    assert_loads(path)


def test_the_setuptools_lines_are_keyword_arguments():
    flags = ["-L/it's here", '-DNAME="x"']
    (line,) = build_system_lines(spelling, [], flags)["setuptools"]
    (keyword,) = ast.parse(f"Extension({line})").body[0].value.keywords
    assert (keyword.arg, ast.literal_eval(keyword.value)) == ("extra_link_args", flags)


def test_the_meson_lines_are_quoted():
    lines = build_system_lines(spelling, ["-DA='b'"], [])["meson"]
    assert lines == (r"cpp_args: ['-DA=\'b\''],",)
