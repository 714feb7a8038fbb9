"""The mixin on torch's own BuildExtension, and the graph of a CUDA build."""

import importlib.metadata
import os

import pytest

from symcheck.cli import main
from tests.integrations.projects import REPOSITORY, passes, stops
from tests.output.browser import chromium
from tests.real.installs import install

pytestmark = pytest.mark.real

SETUP = """\
from setuptools import setup
from symcheck.integrations.setuptools import SymcheckMixin
from torch.utils.cpp_extension import BuildExtension, CppExtension

class Build(SymcheckMixin, BuildExtension):
    pass

setup(
    name="op",
    ext_modules=[CppExtension("op", ["op.cpp"], extra_compile_args=["-O0", "-g0", {flags}])],
    cmdclass={{"build_ext": Build.with_options(use_ninja={ninja})}},
)
"""
OP = """\
#include <Python.h>
#include <c10/core/DeviceType.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "op"};

PyMODINIT_FUNC PyInit_op() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "device", c10::DeviceTypeName(c10::DeviceType::CPU).c_str());
  return module;
}
"""


@pytest.mark.parametrize("ninja", [True, False])
def test_the_mixin_on_build_extension(shop, tmp_path_factory, ninja):
    python = install("torch-cpu")
    lent = tmp_path_factory.mktemp("lent")
    (lent / "symcheck").symlink_to(REPOSITORY / "symcheck")
    for name in ("cxxfilt", "lief", "packaging", "pycxxfilt", "elftools"):
        (lent / name).symlink_to(importlib.metadata.distribution("lief").locate_file(name))
    variables = os.environ | {"PYTHONPATH": str(lent), "PYTHONDONTWRITEBYTECODE": "1"}
    build = (python, "setup.py", "-q", "build_ext", "--inplace")
    shop.write("op.cpp", OP)

    shop.write("setup.py", SETUP.format(flags="'-D_GLIBCXX_USE_CXX11_ABI=0'", ninja=ninja))
    output = stops(*build, env=variables)
    assert "error[cxx11-abi]" in output and "-D_GLIBCXX_USE_CXX11_ABI=1" in output

    shop.write("setup.py", SETUP.format(flags="", ninja=ninja))
    assert ": loads" in passes(*build, env=variables)
    assert "CPU" in passes(python, "-B", "-c", "import torch, op; print(op.device)")


def test_the_page_of_a_cuda_build_is_readable(tmp_path, capsys):
    python = install("torch-2.7")
    target = next(python.parents[1].glob("lib/*/site-packages/torchvision/_C.so"))
    assert main(["graph", str(target), "--python", str(python), "--format=html"]) == 0
    (tmp_path / "graph.html").write_text(capsys.readouterr().out)
    with chromium(tmp_path / "profile") as page:
        page.open(tmp_path / "graph.html")
        scroller = page.one("#scroller")
        assert scroller.get_property("scrollWidth") <= scroller.get_property("clientWidth")
        assert len(page.all(".node")) > 20 and not page.overlaps() and page.cut_names() <= 1
        cudnn = page.click("libcudnn.so.9")
        assert "nvidia-cudnn-cu12" in cudnn and "symbols to libtorch_cuda.so" in cudnn
        assert page.complaints() == []
