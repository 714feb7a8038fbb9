"""Small installed packages, and what the real interpreter makes of them."""

import subprocess

from tests.wheels.building import SUFFIX

GLOBALLY = """import os, sys
old = sys.getdlopenflags()
sys.setdlopenflags(old | os.RTLD_GLOBAL)
from . import _m
sys.setdlopenflags(old)
"""


def package(
    shop, env, name, source, start="", *flags, init="from . import _m", files=(), **options
):
    """Its one module runs `start` when it is imported."""
    linkage = 'extern "C" ' if options.get("compiler") == "g++" else ""
    code = f"""{source}
        {linkage}void *PyModuleDef_Init(void *);
        static long definition[32] = {{1, 0, 0, 0, 0, (long)"_m"}};
        {linkage}void *PyInit__m(void) {{ {start}; return PyModuleDef_Init(definition); }}"""
    folder = (env.site / name).relative_to(shop.root)
    path = shop.library(f"{folder}/_m{SUFFIX}", code, "-fno-builtin", *flags, **options)
    shop.write(folder / "__init__.py", init)
    env.register(name, "1.0", [path, *files])
    return path


def private_library(shop, env, name, source, *flags):
    """`name` starts with its package's folder."""
    soname = f"-Wl,-soname,{name.rpartition('/')[2]}"
    return shop.library(str((env.site / name).relative_to(shop.root)), source, soname, *flags)


def run(env, statements, *launcher):
    command = [*launcher, env.python, "-B", "-c", statements]
    return subprocess.run(command, capture_output=True, text=True)


def works(env, statements, *launcher):
    return run(env, statements, *launcher).returncode == 0
