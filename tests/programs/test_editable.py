"""Editable installs by the real build backends, and folders that a .pth file adds."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

import symcheck
from tests.programs.support import Project
from tests.toolchain import require

MODULE = """#include <Python.h>
int absent(void); int use(void) { return %s; }
static struct PyModuleDef def = {PyModuleDef_HEAD_INIT, "_core", 0, -1};
PyMODINIT_FUNC PyInit__core(void) { return PyModule_Create(&def); }
"""
BACKENDS = {
    "setuptools.build_meta": {
        "setup.py": "from setuptools import *\n"
        "setup(packages=['demo'], ext_modules=[Extension('demo._core', ['core.c'])])"
    },
    "scikit_build_core.build": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(demo C)\n"
        "find_package(Python COMPONENTS Interpreter Development.Module)\n"
        "Python_add_library(_core MODULE core.c WITH_SOABI)\n"
        "install(TARGETS _core DESTINATION demo)"
    },
    "mesonpy": {
        "meson.build": "project('demo', 'c')\n"
        "py = import('python').find_installation(pure: false)\n"
        "py.extension_module('_core', 'core.c', install: true, subdir: 'demo')\n"
        "py.install_sources('demo/__init__.py', subdir: 'demo')"
    },
}


@pytest.mark.parametrize("is_broken", [False, True])
@pytest.mark.parametrize("backend", BACKENDS)
def test_an_editable_install(project, monkeypatch, backend, is_broken):
    require("gcc", "cmake")
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    files = {
        "pyproject.toml": f"[build-system]\nrequires = []\nbuild-backend = '{backend}'\n"
        "[project]\nname = 'demo'\nversion = '1'",
        "core.c": MODULE % ("absent()" if is_broken else "0"),
        "demo/__init__.py": "from . import _core",
        **BACKENDS[backend],
    }
    for name, text in files.items():
        project.write(f"checkout/{name}", text)
    install = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-build-isolation"]
    done = subprocess.run(
        [*install, "--python", project.env.python, "-e", "checkout"],
        env={
            **os.environ,
            "PYTHONPATH": f"{site.getsitepackages()[0]}:{Path(symcheck.__file__).parents[1]}",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    causes = ["unresolved-symbol"] if is_broken else []
    project.judge("import demo", *causes)
    assert [f.cause for f in project.check("demo").findings] == causes
    assert [f.cause for f in symcheck.check_environment(project.env.python).findings] == causes


def test_one_environment_laid_over_another(shop):
    project, below = Project(shop), shop.environment("below")
    project.bad(f"{below.site.relative_to(shop.root)}/bad")
    project.judge("import bad", "module-not-found")
    project.install("_overlay.pth", f'import site; site.addsitedir("{below.site}")')
    project.judge("import bad", "unresolved-symbol")
    assert not symcheck.check_environment(project.env.python).ok


def test_a_hook_that_we_do_not_know_is_no_false_alarm(project):
    project.install("hook.py", "import json, sys\nsys.modules['virtual'] = json")
    project.install("hook.pth", "import hook")
    project.write("main.py", "import virtual")
    assert not project.really("main.py").returncode
    assert project.check().findings == []


@pytest.mark.parametrize(
    ("line", "causes"),
    [
        ("from demo import value", ["module-shadowed"]),
        ("import demo.part", []),
        ("import demo", []),
    ],
)
def test_a_bare_folder_comes_before_the_hook_of_setuptools(project, line, causes):
    from setuptools.command.editable_wheel import _finder_template

    package = project.write("demo/demo/__init__.py", "value = 1").parent
    project.write("demo/demo/part.py", "")
    hook = _finder_template("__editable__.demo", {"demo": str(package)}, {})
    project.install("__editable___demo_finder.py", hook)
    project.install(
        "demo.pth", "import __editable___demo_finder; __editable___demo_finder.install()"
    )
    project.judge(line, *causes)
