"""Packs miniatures into wheels."""

import os
import platform
import subprocess
import sys
import sysconfig
import zipfile

from tests.toolchain import OPEN_SOURCE

MACHINE = platform.machine()
PYTHON = "cp{}{}".format(*sys.version_info)
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
MANYLINUX = f"{PYTHON}-{PYTHON}-manylinux_2_17_{MACHINE}"
LINUX = f"{PYTHON}-{PYTHON}-linux_{MACHINE}"
ORIGIN = "-Wl,-rpath,$ORIGIN"


def module(shop, name, *flags, uses=(), **options):
    """An extension module that refers to some functions. It needs no target's headers."""
    stem = os.path.basename(name).partition(".")[0]
    declared = "".join(f"void {function}(void);" for function in uses)
    calls = "".join(f"{function}();" for function in uses)
    source = f"""{declared} void use(void) {{ {calls} }}
        void *PyModuleDef_Init(void *);
        static long definition[32] = {{1}};
        void *PyInit_{stem}(void) {{ return PyModuleDef_Init(definition); }}"""
    return shop.library(name, source, "-fno-builtin", *flags, **options)


def library(shop, name, *flags, defines="helper", uses=()):
    declared = "".join(f"void {function}(void);" for function in uses)
    calls = "".join(f"{function}();" for function in uses)
    source = f"{declared} void {defines}(void) {{ {calls} }}"
    return shop.library(name, source, f"-Wl,-soname,{os.path.basename(name)}", *flags)


def pack(
    shop,
    members,
    *,
    name="demo",
    version="1.0",
    tags=MANYLINUX,
    requires=(),
    requires_python="",
    about=OPEN_SOURCE,
):
    """A member's content is a path, or text."""
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *about]
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    lines += [f"Requires-Python: {requires_python}"] if requires_python else []
    info = f"{name}-{version}.dist-info"
    members = {
        **members,
        f"{info}/METADATA": "\n".join(lines) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tags}\n",
    }
    members[f"{info}/RECORD"] = "".join(f"{n},,\n" for n in (*members, f"{info}/RECORD"))
    path = shop.write(f"dist/{name}-{version}-{tags}.whl", "")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            is_path = isinstance(content, os.PathLike)
            archive.writestr(member, content.read_bytes() if is_path else content)
    return path


def install(env, *wheels):
    """With a real installer, which is the judge of where each member goes."""
    command = [sys.executable, "-m", "uv", "pip", "install", "-q", "--no-deps", "--no-cache"]
    subprocess.run([*command, "--offline", "--python", env.python, *wheels], check=True)


def found(report):
    """Without the note that every wheel with a plain `linux` tag gets."""
    return [(f.severity, f.cause) for f in report.findings if "PyPI" not in f.message]


def verdicts(report):
    """By file name."""
    return {os.path.basename(result.path): result.verdict for result in report.results}
