"""Frameworks in miniature, with headers, and a way to build against them."""

import os
import subprocess
from pathlib import Path

from tests.causes.support import NEW_ABI, OLD_ABI
from tests.causes.test_frameworks import TF_HEADER, TF_LIBRARY, TF_OP, install
from tests.cli.running import run
from tests.toolchain import require

OP_H = "tensorflow/core/framework/op.h"
OP = f'#include "{OP_H}"\n{TF_OP}'
NEEDS_17 = (
    '#if __cplusplus < 201703L\n#error "C++ versions less than C++17 are not supported."\n#endif\n'
)
TORCH_H = (
    "#include <Python.h>\n#include <string>\nnamespace c10 { std::string Name(); int Count(); }\n"
)
MODULE = """
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext"};
PyMODINIT_FUNC PyInit_ext() { %s; return PyModule_Create(&definition); }
"""


def tensorflow(shop, version, name="env"):
    """1.8 has the old ABI and a plain library name; 2.22 has neither, and wants C++17."""
    venv, is_old = shop.environment(name), version.startswith("1.")
    library, abi = ("so", OLD_ABI) if is_old else ("so.2", NEW_ABI)
    source = TF_HEADER + TF_LIBRARY
    install(
        shop, venv, "tensorflow", f"libtensorflow_framework.{library}", source, abi, version=version
    )
    status = "namespace tensorflow { struct Status { %s }; }" % (
        "static Status OK();" if is_old else ""
    )
    shop.write(
        venv.site / "tensorflow/include" / OP_H, ("" if is_old else NEEDS_17) + TF_HEADER + status
    )
    return venv


def torch(shop):
    venv = shop.environment()
    source = "#include <string>\nnamespace c10 { std::string Name() { return {}; } "
    source += "int Count() { return 1; } }"
    install(shop, venv, "torch", "lib/libc10.so", source, NEW_ABI, version="2.7.0")
    shop.write(venv.site / "torch/include/torch/extension.h", TORCH_H)
    shop.write(venv.site / "torch/include/torch/csrc/api/include/torch/types.h", "")
    shop.write(venv.site / "torch/include/pybind11/pybind11.h", "")
    return venv


def build(*command, fix=True, options=(), **keywords):
    return run("build", *(["--fix"] if fix else []), *options, "--", *command, **keywords)


def snapshot(*names):
    return {name: (Path(name).read_bytes(), os.stat(name).st_mtime_ns) for name in names}


def apply_diff(report):
    require("patch")
    subprocess.run(["patch", "-p0"], input=report, text=True, check=True, capture_output=True)


def corrected_commands(report):
    return report.partition("The corrected commands:\n")[2].partition("\n\n")[0]
