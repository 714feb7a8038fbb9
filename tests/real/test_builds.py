"""`symcheck build --fix` on real frameworks. Each result is really loaded and run."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import symcheck
from tests.building.support import apply_diff, build, snapshot
from tests.causes.support import OLD_ABI
from tests.real.support import python_of, site_of
from tests.toolchain import require

pytestmark = pytest.mark.real

SAMPLE = Path(__file__).parents[2] / "samples/roi_pooling"
MAKE_SH = """\
TF_INC=$(python -c 'import tensorflow as tf; print(tf.sysconfig.get_include())')
g++ -std=c++11 -shared -o roi_pooling.so roi_pooling_op.cc -I $TF_INC -fPIC -w
"""
MAKEFILE = """\
TF = /usr/local/lib/python2.7/dist-packages/tensorflow
CXXFLAGS = -std=c++11 -fPIC -w -I$(TF)/include -D_GLIBCXX_USE_CXX11_ABI=0

roi_pooling.so: roi_pooling_op.o
\t$(CXX) -shared -o $@ $^ -L$(TF) -ltensorflow_framework

%.o: %.cc
\t$(CXX) $(CXXFLAGS) -c -o $@ $<
"""
EXTENSION = """\
#include <torch/extension.h>
PYBIND11_MODULE(ext, module) {
  module.def("twice", [](at::Tensor x) {
    TORCH_CHECK(x.dim() == 1, "rank ", x.dim());
    return x + x;
  });
}
"""
SETUP = f"""\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

flags = ["-O0", "-g0", "-std=c++14", "{OLD_ABI}"]
extension = CppExtension("ext", ["ext.cc"], extra_compile_args=flags)
setup(name="ext", ext_modules=[extension], cmdclass={{"build_ext": BuildExtension}})
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.18)
project(ext CXX)
find_package(Torch REQUIRED)
add_library(ext MODULE ext.cc)
set_target_properties(ext PROPERTIES PREFIX "")
target_link_libraries(ext "${TORCH_LIBRARIES}")
"""
TWICE = "import torch, ext; print(ext.twice(torch.ones(1)).item())"


@pytest.fixture
def activate(monkeypatch):
    def activate(name):
        python = python_of(name)
        monkeypatch.setenv("PATH", f"{python.parent}:{os.environ['PATH']}")
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        return python

    return activate


def mend(python, files, *command):
    before = snapshot(*files)
    done = build(*command, python=python)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    assert snapshot(*files) == before
    return done.stdout


@pytest.mark.parametrize(
    ("release", "name", "text", "command"),
    [
        ("tf-1.8", "make.sh", MAKE_SH, ["sh", "make.sh"]),
        ("tf-2.22", "Makefile", MAKEFILE, ["make", "-B"]),
    ],
    ids=["make.sh on 1.8", "a 1.x Makefile on the newest"],
)
def test_a_tensorflow_op_runs(shop, activate, release, name, text, command):
    python = activate(release)
    shutil.copy(SAMPLE / "roi_pooling_op.cc", ".")
    shop.write(name, text)
    report = mend(python, [name, "roi_pooling_op.cc"], *command)
    pooled = "[[[5.0, 7.0], [13.0, 15.0]]]"
    assert pooled in shop.run(python, SAMPLE / "run.py", "roi_pooling.so")
    os.remove("roi_pooling.so")
    apply_diff(report)
    shop.run(*command)
    assert pooled in shop.run(python, SAMPLE / "run.py", "roi_pooling.so")


def test_the_setup_py_of_a_torch_extension(shop, activate):
    python = activate("torch-cpu")
    shop.write("ext.cc", EXTENSION)
    shop.write("setup.py", SETUP)
    mend(python, ["ext.cc", "setup.py"], "python", "setup.py", "build_ext", "--inplace")
    assert shop.run(python, "-c", TWICE) == "2.0\n"


def test_a_cmake_project_without_pythons_headers_or_libtorch_python(shop, activate):
    require("cmake")
    python = activate("torch-cpu")
    shop.write("ext.cc", EXTENSION)
    shop.write("CMakeLists.txt", CMAKE)
    shop.run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={site_of(python)}/torch")
    mend(python, ["ext.cc", "CMakeLists.txt"], "cmake", "--build", "out")
    assert subprocess.check_output([python, "-c", TWICE], cwd="out") == b"2.0\n"


def test_torchs_flags_build_an_extension_that_calls_cuda(shop, activate):
    require("nvcc")
    python = activate("torch-2.7")
    flags = symcheck.flags("torch", python)
    source = f"#include <cuda_runtime.h>\n{EXTENSION}auto name = cudaGetErrorName(cudaSuccess);"
    shop.cxx_library("ext.so", source, *flags.compile_flags, *flags.link_flags)
    assert shop.run(python, "-c", TWICE) == "2.0\n"
