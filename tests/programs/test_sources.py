"""Notebooks, other Pythons' syntax, and sources that are malformed or enormous."""

import ast
import json
import shutil
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

import symcheck
from symcheck.programs.outline import outline
from tests.programs.support import Project
from tests.toolchain import other_python


def notebook(project, *cells, name="book.ipynb"):
    listed = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    text = {"cell_type": "markdown", "source": "import nothing"}
    project.shop.write(name, json.dumps({"cells": [text, *listed], "nbformat": 4}))
    return project.check(name).results[0]


def test_a_notebooks_magics_and_shell_lines_are_skipped(project):
    project.bad("books/bad")
    cells = (
        "%matplotlib inline\n!ls -l\nfiles = !ls\nlen?",
        "%%bash\nimport sh",
        "%%time\nimport bad",
    )
    result = notebook(project, *cells, name="books/a.ipynb")
    assert [f.cause for f in result.findings] == ["unresolved-symbol"]
    assert "it is reached by books/a.ipynb:cell 4:2 -> bad" in result.findings[0].evidence


def test_a_notebook_may_install_what_it_imports(project):
    assert notebook(project, "import absent").verdict == "fails"
    result = notebook(project, "%pip install absent", "import absent")
    assert (result.verdict, result.findings) == ("unknown", ())


def test_a_cell_that_is_not_python_costs_only_itself(project):
    project.bad("bad")
    result = notebook(project, "this is ( not Python", "import bad")
    assert result.verdict == "fails"
    assert result.not_followed[0].startswith("book.ipynb:cell 2:1: it cannot be parsed")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.ipynb", b"{", "JSON is malformed"),
        ("a.ipynb", b"", "JSON is malformed"),
        ("a.ipynb", b"[" * 100_000, "JSON is malformed"),
        ("a.ipynb", b"[]", "list of cells"),
        ("a.ipynb", b'{"cells": [{"cell_type": "code", "source": [1]}]}', "list of cells"),
        ("a.ipynb", b'{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "is in R"),
        ("a.py", b"import os\ndef f(:\n", "a.py:2: not valid Python"),
        ("a.py", b"\x7fELF\0\0", "not Python source"),
        ("a.py", b"x = '\xff'", "not Python source"),
        ("a.py", b"# coding: none\n", "not Python source"),
        ("a.py", b"x = " + b"(" * 5000 + b")" * 5000, "not valid Python"),
    ],
    ids=range(11),
)
def test_a_malformed_program_gets_a_clear_message(shop, cli, name, content, words):
    shop.write(name, content)
    status, _, err = cli(name)
    assert status == 2 and words in err and "could not be made" not in err


def test_a_helper_that_cannot_be_parsed_is_not_passed(project):
    project.write("helper.py", "def f(:\n    pass")
    project.write("main.py", "import helper")
    (result,) = project.check().results
    assert result.verdict == "unknown" and "helper.py:1" in result.not_followed[0]


def test_an_encoding_is_taken_from_the_source(project):
    project.bad("bad")
    project.shop.write("main.py", b"# coding: latin-1\r\nx = '\xe9'\r\nimport bad\r\n")
    assert project.really("main.py").returncode
    assert project.check().results[0].verdict == "fails"


OLD = """
import ctypes, os
print "starting", 0777, 10L, ur"x", `1`
print >>open(os.devnull, "w"), "x"
exec "y = 1"
if 1 <> 2: print "yes"
try:
    import inner.user
    ctypes.CDLL("./libnone.so")
except (OSError, KeyError), error:
    print error
    try:
        ctypes.CDLL("./%s")
    except OSError, error:
        raise ImportError, "no"
"""
NEW = """
import ctypes
type Pair[T] = tuple[T, T]
def load[T](name: T) -> T:
    print(f"{"a" + f"{name!r}"}")
    return ctypes.CDLL(name)
class Box[T]: pass
load("./%s")
"""


@pytest.mark.parametrize(("version", "source"), [("2.7", OLD), ("3.13", NEW)], ids=["old", "new"])
def test_the_syntax_of_another_python(project, version, source):
    project.env.python = other_python(version)
    project.good_library("libgood.so"), project.bad_library("libbad.so")
    project.write("inner/__init__.py", "")
    project.write("inner/user.py", "import sibling")
    project.write("inner/sibling.py", "")
    assert project.judge(source % "libgood.so").not_followed == ()
    project.judge(source % "libbad.so", "unresolved-symbol")


@pytest.mark.parametrize(
    "source",
    [
        "while True:\n    pass",
        "def f(n):\n    return f(n + 1) + f(n + 2)\nf(0)",
        "x = 'a'\nfor _ in range(30):\n    for _ in range(30):\n        x += x\n"
        "        y = [x] * 10 ** 9",
        "x = [0]\n" + "x = [x, x]\n" * 200 + "x == x[0]\n{(x,): 1}\nstr(x)\nx in x",
        "'%999999999d' % 1, '{:999999999}'.format(1), f'{1:999999999}', 9 ** 9 ** 9, 1 << 10 ** 10",
        "r = range(30)\n[0 for a in r for b in r for c in r for d in r for e in r for f in r]",
        "import sys\n"
        + "".join(f"{' ' * n}if sys.flags:\n" for n in range(90))
        + " " * 90
        + "pass",
        "x = " + "1 + " * 900 + "1",
        "class A(A): pass\nclass B:\n    def __getattr__(s, n): return s.other\nB().x",
        "import ctypes\n" + "ctypes.CDLL(x)\n" * 100_000,
    ],
    ids=range(10),
)
def test_no_source_keeps_it_busy(shop, source):
    shop.write("main.py", source)
    assert symcheck.check("main.py").findings == []


def test_a_chain_of_imports_that_is_too_deep_is_not_passed(shop):
    project = Project(shop)
    for number in range(3000):
        project.write(f"m{number}.py", f"import m{number + 1}")
    assert project.check("m0.py").results[0].verdict == "unknown"


def test_the_outline_has_the_statements_that_the_parser_finds():
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    assert paths
    for path in paths:
        source = path.read_text()
        wanted = {
            min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))])
            for node in ast.parse(source).body
            if not isinstance(node, ast.Expr) and not node.col_offset
        }
        pieces = outline(str(path), SimpleNamespace(text=lambda _, text=source: text), is_main=True)
        assert wanted <= {piece.line for piece in pieces}, path


def test_a_python_2_that_virtualenv_has_made(shop):
    """It cannot start without `site`, for its own library is only a landmark."""
    base = other_python("2.7")
    (shop.root / "env/bin").mkdir(parents=True)
    shutil.copy(base, "env/bin/python")
    shop.write("env/lib/python2.7/os.py", "import posixpath")
    shop.write("env/lib/python2.7/lib-dynload/.keep", "")
    shop.write("env/pyvenv.cfg", f"version_info = 2.7.18.final.0\nbase-executable = {base}\n")
    shop.write("env/lib/python2.7/site-packages/here.py", "")
    shop.write("main.py", "import here, json")
    report = symcheck.check("main.py", "env")
    assert report.environment.python == str(shop.root / "env/bin/python")
    assert report.results[0].verdict == "loads"


@pytest.mark.parametrize(
    "cell", ["%time import bad", "%run -i job.py", "  import bad", "('%s'\n%str(1))\nimport bad"]
)
def test_what_a_notebook_runs_in_other_ways(project, cell):
    project.bad("bad"), project.write("job.py", "import bad")
    assert notebook(project, cell).verdict == "fails"


def test_a_notebook_imports_from_where_it_has_gone(project):
    project.good("good")
    assert notebook(project, "%cd ..", "import good", name="books/a.ipynb").verdict == "loads"


@pytest.mark.parametrize(
    "source",
    [
        "import helper",
        "import os\n[__import__(name) for name in os.urandom(1).decode()]",
        "import os\nfor name in os.urandom(1).decode():\n    __import__(name)",
        "import ctypes\nctypes.CDLL('\\ud800.so')",
        "import pathlib\npathlib.Path('made.py').write_text('')\nimport made",
    ],
)
def test_no_comfort_where_the_track_is_lost(project, source):
    project.write("helper.py", "print 'for Python 2'"), project.write("main.py", source)
    (result,) = project.check().results
    assert (result.verdict, result.findings) == ("unknown", ())
    assert result.not_followed


def test_a_name_whose_annotation_takes_several_lines(shop):
    venv = shop.environment()
    shop.write(venv.site / "pkg/__init__.py", "from pkg.inner import table\n")
    shop.write(venv.site / "pkg/inner/__init__.py", "table: dict[\n    str, int\n] = {}\n")
    shop.run(venv.python, shop.write("main.py", "import pkg"))
    assert symcheck.check("main.py", venv.python).findings == []


def test_a_package_that_takes_its_path_from_a_file_that_it_executes(shop):
    venv = shop.environment()
    start = """import os, sys
def run_file(path, names):
    with open(path) as file:
        exec(compile(file.read(), path, "exec"), names)
def start():
    names = {"here": os.path.dirname(__file__)}
    run_file(os.path.join(names["here"], "settings.py"), names)
    sys.path.insert(0, names["folder"])
    import native
start()
"""
    shop.write(venv.site / "pkg/__init__.py", start)
    shop.write(venv.site / "pkg/settings.py", "folder = here + '/lib'")
    shop.write(venv.site / "pkg/lib/native.so", "not a library")
    report = symcheck.check(shop.write("main.py", "import pkg"), venv.python)
    assert [finding.cause for finding in report.findings] == ["corrupt-file"]
