"""Each fault: how it comes about, and the statements that it stops."""

from collections.abc import Callable
from typing import NamedTuple

NUMPY = "numpy==2.2.6"
NMS = "import torch, torchvision; torchvision.ops.nms(torch.zeros(1, 4), torch.zeros(1), 0.5)"
XFORMERS = "import xformers._cpp_lib as lib; assert not lib._cpp_library_load_exception"
TEXT = "import tensorflow_text as text; text.WhitespaceTokenizer().tokenize(['a b'])"


class Fault(NamedTuple):
    name: str
    tools: str
    make: Callable
    statements: str
    subject: str = ""  # what symcheck is asked about; by default the whole environment
    stays: str = ""  # the framework, if a release of the add-on fits it


def on_torch(*requirements, without=()):
    def make(env):
        env.borrow("torch-2.7")
        env.pip("uninstall", "torchvision", *without)
        if requirements:
            env.force(*requirements)

    return make


def on_tensorflow(env):
    env.borrow("tf-2.22")
    env.force("tensorflow-text==2.19.0")


def on_conda_torch(env):
    env.conda("install", "-c", "conda-forge", "pytorch=2.7.*=cpu_generic*", "pillow")
    env.force("torchvision==0.21.0")


def on_numpy_2(requirement):
    def make(env):
        env.pip("install", requirement, "numpy<2")
        if env.tool == "conda":
            env.pip("uninstall", "numpy")
            env.conda("install", "-c", "conda-forge", "numpy=2")
        else:
            env.force(NUMPY)

    return make


def cut(requirement, pattern):
    def make(env):
        env.pip("install", requirement)
        env.cut(env.find(pattern))

    return make


def deleted(requirement, pattern):
    def make(env):
        env.pip("install", requirement)
        env.find(pattern).unlink()

    return make


def cut_in_cache_too(env):
    env.pip("install", "orjson")
    with open(env.find("orjson/*.so"), "r+b") as file:
        file.truncate(9000)


def overwritten(env):
    env.pip("install", "pillow")
    library = env.find("pillow.libs/libjpeg*")
    library.unlink()
    library.write_bytes(env.find("pillow.libs/libXau*").read_bytes())


def two_opencvs(env):
    env.pip("install", "opencv-python-headless==4.11.0.86")
    env.force("opencv-contrib-python-headless==4.11.0.86")
    env.find("opencv_contrib_python_headless.libs/libavcodec*").unlink()


def qt_of_another_binding(env):
    env.pip("install", "PyQt6", "PySide6-Essentials")
    env.pip("uninstall", "PyQt6-Qt6")


def foreign(requirement, *options):
    return lambda env: env.foreign(requirement, *options)


def private(function, library, **options):
    return lambda env: env.wheel(function, library, **options)


def private_cut(env):
    env.wheel("zlibVersion", "libz.so.1")
    env.cut(env.find("private*.so"))


def library_not_installed(env):
    env.pip("install", env.project("helper", "libhelper.so"))


def by_conda(package, damage):
    def make(env):
        env.conda("install", "-c", "conda-forge", package)
        damage(env)

    return make


def cut_yaml(env):
    env.cut(env.root / "lib/libyaml-0.so.2")


def remove_libsodium(env):
    env.conda("remove", "--force", "libsodium")


def break_link(env):
    (env.root / "lib/libjpeg.so.8").resolve().unlink()


def old_sqlite(env):
    env.conda("install", "-c", "conda-forge", "--no-deps", "sqlite=3.33")


def _numpy(requirement, module, tools):
    make, name = on_numpy_2(requirement), requirement.partition("=")[0]
    return Fault(f"{name}-on-numpy-2", tools, make, f"import {module}", stays="numpy")


def _nvidia(library, function, tools):
    return Fault(library, tools, private(function, library), "import private", "private")


FAULTS = [
    Fault(
        "old-torchvision", "pip uv", on_torch("torchvision==0.21.0"), NMS, "torchvision", "torch"
    ),
    Fault("new-torchvision", "pip", on_torch("torchvision==0.24.0"), NMS, "torchvision", "torch"),
    Fault(
        "torchaudio",
        "pip uv",
        on_torch("torchaudio==2.6.0"),
        "import torchaudio",
        "torchaudio",
        "torch",
    ),
    Fault(
        "two-add-ons",
        "uv",
        on_torch("torchvision==0.20.1", "torchaudio==2.6.0"),
        f"import torchaudio; {NMS}",
        stays="torch",
    ),
    Fault("xformers", "pip", on_torch("xformers==0.0.29.post3"), XFORMERS, "xformers", "torch"),
    Fault("torchtext", "uv", on_torch("torchtext==0.18.0"), "import torchtext", "torchtext"),
    Fault("conda-torch", "conda", on_conda_torch, NMS, "torchvision", "torch"),
    Fault("tensorflow-text", "pip", on_tensorflow, TEXT, "tensorflow_text", "tensorflow"),
    Fault(
        "no-cufft", "pip", on_torch(without=["nvidia-cufft-cu12"]), "import torch", "torch", "torch"
    ),
    Fault("old-nccl", "uv", on_torch("nvidia-nccl-cu12==2.18.1"), "import torch", "torch", "torch"),
    _numpy("pandas==2.0.3", "pandas", "pip uv conda"),
    _numpy("scipy==1.11.4", "scipy.linalg, scipy.sparse", "uv"),
    _numpy("h5py==3.9.0", "h5py", "pip"),
    _numpy("shapely==2.0.1", "shapely", "uv"),
    _numpy("numexpr==2.8.4", "numexpr", "uv"),
    Fault("cut-library", "pip", cut("pillow", "pillow.libs/libtiff*"), "import PIL.Image"),
    Fault("cut-in-cache-too", "uv", cut_in_cache_too, "import orjson"),
    Fault("overwritten-library", "uv", overwritten, "import PIL.Image"),
    Fault("deleted-library", "uv", deleted(NUMPY, "numpy.libs/libscipy_openblas*"), "import numpy"),
    Fault(
        "deleted-module",
        "pip",
        deleted("lxml", "lxml/etree.*.so"),
        "import lxml.etree",
        "lxml.etree",
    ),
    Fault("two-opencvs", "uv", two_opencvs, "import cv2", "cv2"),
    Fault("other-qt", "uv", qt_of_another_binding, "import PyQt6.QtCore", "PyQt6.QtCore"),
    Fault("other-python", "pip", foreign("ujson", "--python-version=3.10"), "import ujson"),
    Fault("musl", "uv", foreign("ujson", "--platform=musllinux_1_2_x86_64"), "import ujson"),
    Fault("arm", "pip", foreign("bcrypt", "--platform=manylinux2014_aarch64"), "import bcrypt"),
    Fault("private-cut", "pip uv", private_cut, "import private"),
    Fault(
        "private-unlinked",
        "uv",
        private("zlibVersion", "libz.so.1", is_linked=False),
        "import private",
    ),
    Fault("private-library", "pip", library_not_installed, "import private"),
    _nvidia("libcufft.so.10", "cufftGetVersion", "uv"),
    _nvidia("libnvToolsExt.so.1", "nvtxRangePop", "pip"),
    _nvidia("libnvjpeg2k.so.0", "nvjpeg2kGetProperty", "uv"),
    _nvidia("libcupti.so.11.7", "cuptiGetVersion", "uv"),
    Fault("conda-cut", "conda", by_conda("pyyaml", cut_yaml), "import yaml._yaml"),
    Fault("conda-removed", "conda", by_conda("pyzmq", remove_libsodium), "import zmq"),
    Fault("conda-sqlite", "conda", old_sqlite, "import sqlite3", "sqlite3"),
    Fault("conda-link", "conda", by_conda("pillow", break_link), "import PIL.Image"),
]
