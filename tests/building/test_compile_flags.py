"""`fix`, `explain` and `flags` where the compile fails, or has not run yet."""

import os
import shlex
import subprocess

import pytest

import symcheck
from symcheck.frameworks import cuda
from symcheck.host import nvcc
from tests.building.support import MODULE, OP, OP_H, tensorflow, torch
from tests.causes.in_logs.support import first, fixes_of
from tests.causes.support import NEW_ABI, OLD_ABI, assert_loads, text_of
from tests.cli.running import run
from tests.toolchain import require

OLD_COMMAND = f"g++ -std=c++11 -shared -fPIC -I/gone/tensorflow/include {OLD_ABI} op.cc -o op.so"


def fixed(command, **options):
    return run("fix", "--", *shlex.split(command), **options)


def complaint(command):
    require(command.split()[0])
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode
    return f"{command}\n{done.stderr}"


@pytest.mark.parametrize("extra", ["", "-L/gone/tensorflow -ltensorflow_framework"])
@pytest.mark.parametrize("is_built", [False, True])
def test_an_old_command_on_a_new_tensorflow(shop, extra, is_built):
    venv = tensorflow(shop, "2.22.0")
    shop.write("op.cc", OP)
    if is_built:
        shop.library("op.so")
    done = fixed(f"{OLD_COMMAND} {extra}", python=venv.python)
    assert (done.returncode, "error[compile-flags]" in done.stderr) == (0, True)
    assert {"-std=c++17", NEW_ABI, "-l:libtensorflow_framework.so.2"} <= set(done.stdout.split())
    assert "/gone" not in done.stdout
    shop.run("sh", "-c", done.stdout)
    assert_loads("op.so", python=venv.python)
    os.remove("op.so")
    again = fixed(done.stdout, python=venv.python)
    assert (again.returncode, again.stdout, "error" in again.stderr) == (0, done.stdout, False)


def test_a_compile_and_its_link_apart(shop):
    venv = tensorflow(shop, "1.8.0")
    shop.write("op.cc", '#include "op.h"')
    shop.write("op.h", f"#ifndef OP_H\n#define OP_H\n{OP}\n#endif")
    for command in ("g++ -c -fPIC op.cc", "g++ -shared op.o -o op.so"):
        done = fixed(command, python=venv.python)
        assert done.returncode == 0
        shop.run("sh", "-c", done.stdout)
    assert_loads("op.so", python=venv.python)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (f'#if WITH_TF\n#include "{OP_H}"\n#endif', ""),
        (f'/*\n#include "{OP_H}"\n*/', ""),
        (f'#include "{OP_H}"', "-Iown/tensorflow/include"),
        (f'#include "{OP_H}"', "-I$TF_INC"),
    ],
)
def test_a_command_that_works_is_left_alone(shop, source, flags):
    venv = tensorflow(shop, "2.22.0")
    shop.write(f"own/tensorflow/include/{OP_H}", "")
    shop.write("op.cc", source)
    command = f"g++ -std=c++11 -shared op.cc -o op.so {flags}".strip()
    done = run("fix", "--", command, python=venv.python)
    assert (done.returncode, done.stdout.strip()) == (0, command)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("header", [OP_H, "Python.h", "numpy/arrayobject.h", "cuda_runtime.h"])
def test_a_header_that_is_installed(shop, compiler, header):
    require(*["nvcc"] if "cuda" in header else [])
    venv = tensorflow(shop, "1.8.0")
    shop.write(venv.site / "numpy/__init__.py", "")
    shop.write(venv.site / "numpy/_core/include/numpy/arrayobject.h", "")
    shop.write("op.cc", f"#include <{header}>")
    command = f"{compiler} -c op.cc -o op.o"
    if subprocess.run(command.split(), capture_output=True).returncode == 0:
        pytest.skip("the compiler finds it unaided")
    (finding,) = symcheck.explain(complaint(command), python=venv.python).findings
    assert (finding.cause, finding.severity) == ("compile-flags", "error")
    shop.run("sh", "-c", *finding.fix.alternatives[0].commands)
    shop.run("sh", "-c", fixed(command, python=venv.python).stdout)


@pytest.mark.parametrize(
    ("header", "package"),
    [(OP_H, "tensorflow"), ("torch/extension.h", "torch"), ("numpy/arrayobject.h", "numpy")],
)
def test_a_header_that_is_not_installed(shop, header, package):
    venv = shop.environment()
    shop.write("op.cc", f"#include <{header}>")
    done = fixed("g++ -c op.cc", python=venv.python)
    assert (done.returncode, f"{venv.python} install {package}\n" in done.stderr) == (1, True)
    (finding,) = symcheck.explain(complaint("g++ -c op.cc"), python=venv.python).findings
    assert finding.fix.alternatives[0].commands == (f"python -m pip install {package}",)


@pytest.mark.parametrize("compiler", ["g++", "clang++", "nvcc -x cu"])
def test_errors_in_each_compilers_words(shop, compiler):
    venv = tensorflow(shop, "2.22.0")
    shop.write("op.cc", OP + "auto ok = tensorflow::Status::OK();")
    command = f"{compiler} -c op.cc -I{venv.site}/tensorflow/include"
    assert first(complaint(f"{command} -std=c++14")).fix.compile_flags == ("-std=c++17",)
    finding = first(complaint(f"{command} -std=c++17"))
    assert "TensorFlow 2.11 or older" in finding.message
    assert fixes_of(finding)[1].commands == ("python -m pip install 'tensorflow==2.11.*'",)


@pytest.mark.parametrize(
    ("release", "listed"),
    [
        ((12, 8), "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 120"),
        ((13, 0), "75 80 86 87 88 89 90 100 103 110 120 121"),
    ],
)
def test_the_architectures_that_each_nvcc_lists(release, listed):
    assert cuda.architectures_of(release) == list(map(int, listed.split()))


@pytest.mark.parametrize(
    "flags",
    [
        "-arch=sm_37",
        "-arch compute_37 -code sm_37",
        "-gencode arch=compute_37,code=sm_37 -gencode=arch=compute_80,code=sm_80",
        "'--generate-code=arch=compute_30,code=[compute_30,sm_30]'",
    ],
)
def test_a_gpu_that_nvcc_has_dropped(shop, flags):
    require("nvcc")
    supported = nvcc.architectures("nvcc")
    shop.write("k.cu", "__global__ void fill() {}")
    command = f"nvcc -c k.cu {flags} -o k.o"
    finding = first(complaint(command))
    assert f"sm_{cuda.architectures_of(cuda.RELEASES[0])[0]}" in text_of(finding)
    done = fixed(command)
    assert all(f"sm_{number}" in done.stderr for number in supported)
    assert ("compute_80" in done.stdout) == ("compute_80" in flags)
    shop.run("sh", "-ec", f"{done.stdout}\n{finding.fix.alternatives[0].commands[0]}")


@pytest.mark.parametrize(
    ("installed", "stated", "wanted"),
    [
        (12040, "", "sm_50"),
        (13000, "", "sm_75"),
        (11080, "", "sm_75"),  # this one takes sm_37, so the log is another machine's
        (13000, "Cuda compilation tools, release 12.1, V12.1.105\n", "sm_50"),
    ],
)
def test_a_log_gets_the_gpus_of_the_toolkit_here(shop, monkeypatch, installed, stated, wanted):
    shop.write("cuda/include/cuda_runtime.h", "")
    shop.write("cuda/include/cuda_runtime_api.h", f"#define CUDART_VERSION  {installed}\n")
    monkeypatch.setenv("CUDA_HOME", str(shop.root / "cuda"))
    log = f"{stated}nvcc fatal   : Unsupported gpu architecture 'compute_37'"
    (finding,) = symcheck.explain(log).findings
    assert finding.fix.compile_flags == (f"-arch={wanted}",)


def test_a_gpu_that_is_too_new_for_nvcc_gets_ptx():
    finding = first("nvcc fatal   : Unsupported gpu architecture 'compute_89'")
    assert "came in CUDA 11.8" in text_of(finding)
    assert finding.fix.compile_flags == ("-arch=sm_87",)


@pytest.mark.parametrize("include", ["/gone/torch/include", "{site}/torch/include"])
def test_the_headers_behind_torchs_own(shop, include):
    venv = torch(shop)
    headers = "#include <pybind11/pybind11.h>\n#include <torch/extension.h>\n"
    shop.write("ext.cc", headers + MODULE % "c10::Name()")
    command = f"g++ -shared -fPIC ext.cc -o ext.so -I{include.format(site=venv.site)}"
    done = fixed(command, python=venv.python)
    assert done.returncode == 0, done.stderr
    shop.run("sh", "-c", done.stdout)
    assert_loads("ext.so", python=venv.python, as_module=True)


@pytest.mark.parametrize("has_cuda", [False, True])
def test_torchs_flags_build_an_extension(shop, has_cuda):
    venv, source, call = torch(shop), "#include <torch/extension.h>\n", "c10::Name()"
    if has_cuda:
        require("nvcc")
        shop.library(f"{venv.site.relative_to(shop.root)}/torch/lib/libc10_cuda.so")
        source, call = source + "#include <cuda_runtime.h>\n", "cudaGetErrorName(cudaSuccess)"
    flags = symcheck.flags("torch", venv.python)
    assert ("-lcudart" in flags.link_flags) == has_cuda
    path = shop.cxx_library(
        "ext.so", source + MODULE % call, *flags.compile_flags, *flags.link_flags
    )
    assert_loads(path, python=venv.python, as_module=True)


def test_the_library_of_another_python_is_dropped(shop):
    shop.write("ext.c", "void PyInit_ext(void) {}")
    assert fixed("gcc -shared -fPIC ext.c -o ext.so -lpython2.1").stdout.split()[-1] == "ext.so"
