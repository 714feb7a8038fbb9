"""Each build system's lines, pasted into a project that is then built."""

import ast
import sys
from pathlib import Path

import pytest

import symcheck
from symcheck.formats.reader import Reader
from symcheck.platforms.linux import spelling
from symcheck.remedies.build_systems import build_system_lines
from tests.causes.support import OLD_ABI, assert_loads, calling, defining, diagnose
from tests.toolchain import require

SYSTEMS = ["setuptools", "cmake", "meson"]
LANGUAGES = {".c": ("C", "c"), ".cc": ("CXX", "cpp"), ".cu": ("CUDA", "cuda")}
# As torch.utils.cpp_extension does, which is how setuptools comes to compile CUDA.
WITH_NVCC = """
from setuptools.command.build_ext import build_ext
class Build(build_ext):
    def build_extensions(self):
        self.compiler.src_extensions.append(".cu")
        def compile(output, source, suffix, common, extra, options):
            nvcc = ["nvcc", "-Xcompiler=-fPIC", *extra["nvcc"]]
            start = nvcc if suffix == ".cu" else ["gcc", "-fPIC", *extra["cxx"]]
            __import__("subprocess").run([*start, "-c", source, "-o", output], check=True)
        self.compiler._compile = compile
        super().build_extensions()
"""


def built(shop, system, lines, *sources):
    """The project already has a standard, and a library in CMake's plain signature."""
    cmake, meson = zip(*(LANGUAGES[Path(source).suffix] for source in sources), strict=True)
    pasted = "\n".join(lines[system])
    if system == "setuptools":
        extension = f"Extension('ext', {list(sources)}, {pasted})"
        start = (
            WITH_NVCC
            if "cuda" in meson
            else "from setuptools.command.build_ext import build_ext as Build"
        )
        setup = f"setup(py_modules=[], ext_modules=[{extension}], cmdclass={{'build_ext': Build}})"
        shop.write("setup.py", f"from setuptools import Extension, setup\n{start}\n{setup}")
        shop.run(sys.executable, "setup.py", "build_ext", "--inplace")
        return next(shop.root.glob("ext.cpython*.so"))
    if system == "cmake":
        shop.write(
            "CMakeLists.txt",
            f"cmake_minimum_required(VERSION 3.18)\nset(CMAKE_CUDA_ARCHITECTURES 80)\n"
            f"project(ext {' '.join(cmake)})\nset(CMAKE_CXX_STANDARD 11)\nset(TARGET ext)\n"
            f"add_library(ext MODULE {' '.join(sources)})\n"
            f"target_link_libraries(ext m)\n{pasted}\n",
        )
        shop.run("cmake", ".")
        shop.run("cmake", "--build", ".")
        return shop.root / "libext.so"
    project = f"project('ext', {list(meson)}, default_options: ['cpp_std=c++11'])"
    shop.write("meson.build", f"{project}\nshared_module('ext', {list(sources)},\n{pasted}\n)")
    shop.run("meson", "setup", "out")
    shop.run("ninja", "-C", "out")
    return (shop.root / "out/libext.so").rename(shop.root / "libext.so")


@pytest.mark.parametrize("system", SYSTEMS)
def test_link_flags(shop, system):
    shop.library("my libs/libhelper.so", defining("help"))
    path = shop.library("plain.so", calling("help"))
    lines = diagnose(path, "missing-link").fix.build_systems
    assert_loads(built(shop, system, lines, "src/plain.so.c"))


@pytest.mark.parametrize("system", SYSTEMS)
def test_compile_flags_reach_c_and_cxx(shop, system):
    check = '#if !__AVX__ || _GLIBCXX_USE_CXX11_ABI\n#error\n#endif\n#include "found.h"\n'
    shop.write("my headers/found.h", "")
    shop.write("a.c", check)
    shop.write("b.cc", f"{check}static_assert(__cplusplus >= 201703L);")
    flags = [OLD_ABI, "-mavx", f"-I{shop.root}/my headers", "--std=c++17"]
    assert_loads(built(shop, system, build_system_lines(spelling, flags, []), "a.c", "b.cc"))


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_gpu_architecture_reaches_nvcc_alone(shop, system):
    require("nvcc")
    shop.write("host.cc", "")
    shop.write("kernel.cu", "__global__ void fill() {}")
    shop.run(
        "nvcc",
        "-shared",
        "-Xcompiler=-fPIC",
        "-gencode=arch=compute_80,code=sm_80",
        "kernel.cu",
        "-o",
        "plain.so",
    )
    (finding,) = symcheck.check("plain.so", gpu="sm_90").findings
    path = built(shop, system, finding.fix.build_systems, "host.cc", "kernel.cu")
    assert "sm_90" in map(str, Reader().read(str(path)).device_code().cubins)


def test_the_setuptools_lines_are_keyword_arguments():
    flags = ["-L/it's here", '-DNAME="x"']
    (line,) = build_system_lines(spelling, [], flags)["setuptools"]
    (keyword,) = ast.parse(f"Extension({line})").body[0].value.keywords
    assert (keyword.arg, ast.literal_eval(keyword.value)) == ("extra_link_args", flags)


def test_the_meson_lines_are_quoted():
    assert r"cpp_args: ['-DA=\'b\'']," in build_system_lines(spelling, ["-DA='b'"], [])["meson"]
