"""After an edit or a rebuild, the work on installed packages is reused, and the answer is right."""

import json
import os
import pickle
import time

import pytest

from symcheck.cli import main
from symcheck.host.pickling import Codec, CodecError
from symcheck.programs import checkpoints
from symcheck.programs.sources import Sources
from symcheck.simulation.runner import Runner
from tests.causes.support import calling, defining
from tests.cli.test_cache import TICK
from tests.programs.support import Project

PACKAGE = """
import ctypes, os
from . import _core
HERE, NAMES = os.path.dirname(__file__), ["good"]
class Loader:
    def load(self):
        return ctypes.CDLL(f"{HERE}/lib{NAMES[-1]}.so")
def use(name):
    NAMES.append(name)
"""


@pytest.fixture
def project(shop, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(checkpoints, "_WORTH_SAVING", -1)
    made = Project(shop)
    made.install("pkg/__init__.py", PACKAGE)
    made.good(f"{made.site}/pkg/_core")
    made.good_library(f"{made.site}/pkg/libgood.so")
    made.bad_library(f"{made.site}/pkg/libbad.so")
    return made


@pytest.fixture
def ask(project, capsys, monkeypatch):
    """The status, which must come with the output of `--no-cache`, and whether `pkg` was reused."""
    work = []

    def spy(owner, name, is_on_package):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: work.append(is_on_package(*a)) or real(*a))

    spy(Sources, "_pieces", lambda _, path: path.endswith("pkg/__init__.py"))
    spy(Runner, "run_imports", lambda _, process, modules, *rest: "pkg" in modules)

    def answer(*words):
        words = [*words, "--python", str(project.env.python), "--format=json"]
        expected = main([*words, "--no-cache"]), capsys.readouterr()
        time.sleep(TICK)
        work.clear()
        assert (main(words), capsys.readouterr()) == expected
        return expected[0], not any(work)

    return answer


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("print(1)", 0),
        ("pkg.Loader().load()", 0),
        ("pkg.use('bad')\npkg.Loader().load()", 1),
        ("import absent", 1),
        ("from pkg import _core, absent", 1),
        ("def later():\n    pkg.use('bad')\n    pkg.Loader().load()", 0),
    ],
)
def test_an_edit_below_the_imports(project, ask, rest, status):
    project.write("main.py", "import os\nimport pkg\npkg.use('good')\n")
    assert ask("main.py") == (0, False)
    project.write("main.py", f"import os\nimport pkg\n{rest}\n")
    project.write(".main.py.swp", ""), project.write("train.log", "")
    assert ask("main.py") == (status, True)


def test_an_edit_of_a_later_cell(project, ask):
    for last, expected in (("1", (0, False)), ("pkg.use('bad'); pkg.Loader().load()", (1, True))):
        cells = [{"cell_type": "code", "source": code} for code in ("import pkg", last)]
        project.write("a.ipynb", json.dumps({"nbformat": 4, "cells": cells}))
        assert ask("a.ipynb") == expected


def test_an_edit_of_the_users_own_module(project, ask):
    project.write("main.py", "import pkg\nimport helper\n")
    project.write("helper.py", "")
    assert ask("main.py") == (0, False)
    project.write("helper.py", "import absent")
    assert ask("main.py") == (1, True)


CHANGES = {
    "a compiled module": lambda project: project.bad(f"{project.site}/pkg/_core"),
    "a source": lambda project: project.install("pkg/__init__.py", "import absent"),
    "a module that hides it": lambda project: project.write("pkg.py", "import absent"),
    "a start-up hook": lambda project: project.install(
        "sitecustomize.py", "import sys; sys.path.clear()"
    ),
    "a line above": lambda project: project.write(
        "main.py", "import sys; sys.path.clear()\nimport pkg\n"
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_the_imports_depend_on(project, ask, change):
    project.write("main.py", "import pkg\n")
    assert ask("main.py")[0] == 0
    project.write("main.py", "import pkg\nprint()\n")
    CHANGES[change](project)
    assert ask("main.py")[0] == 1


def test_a_script_that_its_imports_read(project, ask):
    project.install("pkg/__init__.py", "import main")
    for last, status in (("pass", 0), ("import absent", 1)):
        project.write("main.py", f"import pkg\nif __name__ == 'main':\n    {last}\n")
        assert ask("main.py") == (status, False)


def test_a_rebuild_of_an_op(project, ask, shop):
    opens = (
        "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libgood.so', os.RTLD_GLOBAL)"
    )
    project.install("pkg/__init__.py", opens)
    for name, expected in (("first", (0, False)), ("second", (0, True))):
        shop.library("op.so", calling(name))
        assert ask("op.so", "--after=pkg") == expected
    shop.library("op.so", calling("third"))
    assert ask("op.so", "--after=pkg") == (1, True)
    shop.library(f"{project.site}/pkg/libgood.so", defining("third"))
    assert ask("op.so", "--after=pkg") == (0, False)


def test_a_rebuild_of_a_file_that_the_import_itself_loads(project, ask):
    path = str(project.good(f"{project.site}/pkg/_core"))
    assert ask(path, "--after=pkg")[0] == 0
    project.bad(f"{project.site}/pkg/_core")
    assert ask(path, "--after=pkg") == (1, False)


class Calls:
    def __reduce__(self):
        return os.getcwd, ()


@pytest.mark.parametrize("value", [os.getcwd, Calls(), Project])
def test_only_data_is_stored_or_read(value):
    codec = Codec(modules=("posix",))
    with pytest.raises(CodecError):
        codec.encode([value])
    with pytest.raises(CodecError):
        codec.decode(pickle.dumps([value]))
