"""Our reading of fatbins against NVIDIA's own tool."""

import re
import subprocess

import pytest

from symcheck.formats.elf.device_code import device_code
from symcheck.formats.reader import Reader
from tests.real.installs import install
from tests.toolchain import require

pytestmark = pytest.mark.real


def assert_agrees_with_cuobjdump(path):
    require("cuobjdump")
    code = device_code(Reader().header(str(path)))
    assert code
    assert code.complete
    for option, field in (("--list-elf", "cubins"), ("--list-ptx", "ptx")):
        listing = subprocess.run(["cuobjdump", option, path], capture_output=True, text=True)
        if "has been removed" in listing.stderr:
            pytest.skip("this cuobjdump is too new for the architectures in the file")
        # Its file names leave out the `f` of family-specific code.
        theirs = re.findall(r"\.(sm_\d+a?)f?\.(?:cubin|ptx)$", listing.stdout, re.MULTILINE)
        ours = [str(one).rstrip("f") for fatbin in code.fatbins for one in getattr(fatbin, field)]
        assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize(
    "flags",
    [
        "-shared",
        "-c -rdc=true -arch=sm_90a",
        "-shared -rdc=true -arch=sm_86 -Xfatbin=-compress-all",
        "-shared -gencode=arch=compute_100f,code=[sm_100f,compute_100f]",
    ],
)
def test_samples(shop, flags):
    shop.write("k.cu", "__global__ void k(int *p) { *p = 1; }")
    shop.run("nvcc", "-Xcompiler=-fPIC", "k.cu", "-o", "out", *flags.split())
    assert_agrees_with_cuobjdump(shop.root / "out")
    suffixes = {cubin.suffix for cubin in device_code(Reader().header("out")).cubins}
    assert suffixes == {"f" if "100f" in flags else "a" if "90a" in flags else ""}


@pytest.mark.parametrize(
    ("environment", "file"),
    [
        ("torch-2.7", "torchvision/_C.so"),
        ("torch-2.7", "torch/lib/libtorch_cuda.so"),
        ("cudnn-9", "nvidia/cudnn/lib/libcudnn_ops.so.9"),
        ("tf-gpu-1.2", "tensorflow/python/_pywrap_tensorflow_internal.so"),
    ],
)
def test_released_libraries(environment, file):
    root = install(environment).parent.parent
    assert_agrees_with_cuobjdump(next(root.glob(f"lib/python*/site-packages/{file}")))
