"""Which imports and loads a source comes to. The real interpreter runs every sample too."""

import os
import subprocess
from textwrap import indent

import pytest

import symcheck
from tests.programs.support import Project, lend
from tests.toolchain import Workshop

# Each of these reaches a broken file, and fails.
REACHING = {
    "plain": "import bad",
    "from": "from pkg import bad",
    "alias": "import pkg.bad as b",
    "star": "from starry import *",
    "namespace": "import space.bad",
    "inserted": "import sys; sys.path.insert(0, '{root}/lib'); import hidden",
    "appended": "import os, sys\nsys.path += [os.path.join(os.getcwd(), 'lib')]\nimport hidden",
    "sliced": "import sys\nsys.path[:0] = ['lib']\nimport hidden",
    "site": "import site\nsite.addsitedir('lib')\nimport hidden",
    "import_module": "import importlib\nimportlib.import_module('.bad', 'pkg')",
    "dunder": "for name in ('good', 'bad'):\n    __import__('pkg.' + name)",
    "spec": "import glob, importlib.util as u\n"
    "spec = u.spec_from_file_location('hidden', glob.glob('lib/hidden*.so')[0])\n"
    "spec.loader.exec_module(u.module_from_spec(spec))",
    "function": "def f():\n    import bad\nf()",
    "nested": "def g(n):\n    return __import__(n)\ndef f(n='bad'):\n    g(n)\nx = f()",
    "decorated": "import functools\n@functools.lru_cache\ndef f():\n    import bad\nf()",
    "method": "import ctypes\nclass A:\n    def __init__(self, p):\n        self.p = p\n"
    "        self.open()\n    def open(self):\n        ctypes.CDLL(self.p)\nA('./libbad.so')",
    "inherited": "import ctypes\nclass A:\n    def __init__(self):\n        ctypes.CDLL(self.P)\n"
    "class B(A):\n    P = './libbad.so'\n    def __init__(self):\n        super().__init__()\nB()",
    "platform": "import sys\nif sys.platform.startswith('linux'):\n    import bad",
    "else": "import platform\nif platform.system() == 'Darwin':\n    pass\nelse:\n    import bad",
    "version": "import sys\nif sys.version_info >= (3, 8) and sys.version_info.major == 3:\n"
    "    import bad",
    "variable": "import os\nif os.environ.get('NOT_SET', '1') == '1':\n    import bad",
    "table": "import ctypes, os\n"
    "ctypes.CDLL('./libbad' + {{'posix': '.so', 'nt': '.dll'}}[os.name])",
    "match": "import sys\nmatch sys.platform:\n    case 'darwin': pass\n"
    "    case 'linux': import bad",
    "other handler": "try:\n    import bad\nexcept KeyError:\n    pass",
    "narrow handler": "try:\n    import bad\nexcept ModuleNotFoundError:\n    pass",
    "reraised": "try:\n    import bad\nexcept ImportError as e:\n"
    "    raise RuntimeError('no') from e",
    "exit": "import sys\ntry:\n    import bad\nexcept ImportError:\n    sys.exit(1)",
    "flag": "try:\n    import bad\n    OK = True\nexcept ImportError:\n    OK = False\n"
    "if not OK:\n    raise SystemExit('no')",
    "finally": "try:\n    import bad\nfinally:\n    pass",
    "again": "try:\n    import bad\nexcept ImportError:\n    pass\nimport bad",
    "guard": "import random\nif random.random() > 2:\n    raise ValueError\nimport bad",
    "both ways": "import random\nif random.random() > 2:\n    import bad\nelse:\n    import bad",
    "name probe": "try:\n    UNSET\nexcept NameError:\n    import bad",
    "pathlib": "import ctypes\nfrom pathlib import Path\n"
    "ctypes.CDLL(str(Path.cwd() / 'libbad.so'))",
    "cdll": "from ctypes import *\ncdll.LoadLibrary(f'./lib{{\"bad\"}}.so')",
    "glob": "import ctypes, glob\nfor p in sorted(glob.glob('./lib*.so')):\n    ctypes.CDLL(p)",
    "cffi": "import cffi\nffi = cffi.FFI()\nffi.dlopen('./libbad.so')",
    "manager": "import contextlib\n@contextlib.contextmanager\ndef m():\n    yield 'bad'\n"
    "with m() as name:\n    __import__(name)",
    "generator": "import ctypes\ndef paths():\n    yield './libbad.so'\nctypes.CDLL(next(paths()))",
    "word size": "import struct\nif struct.calcsize('P') * 8 in (32, 64):\n    import bad",
    "exec": "exec('import bad')",
    "plugins": "import importlib, pkg, pkgutil\n"
    "[importlib.import_module('pkg.' + m.name) for m in pkgutil.iter_modules(pkg.__path__)]",
    "runpy": "import runpy\nrunpy.run_path('starry/job.py', run_name='__main__')",
    "product": "import ctypes, itertools\n"
    "for a, b in itertools.product(['./lib'], ['bad.so']):\n    ctypes.CDLL(a + b)",
    "dataclass": "import ctypes, dataclasses\n@dataclasses.dataclass(eq=False)\nclass A:\n"
    "    name: str\n    end: str = '.so'\n    def __post_init__(self):\n"
    "        ctypes.CDLL(self.name + self.end)\nA('./libbad')",
    "chdir": "import ctypes, os\nos.chdir('lib')\nctypes.CDLL('../libbad.so')",
}
# Each of these passes the broken file by, or gets over it.
PASSING = {
    "darwin": "import ctypes, platform\nif platform.system() == 'Darwin':\n"
    "    ctypes.CDLL('a.dylib')",
    "windows": "import os\nif os.name == 'nt':\n    import bad",
    "old": "import sys\nif sys.version_info[0] < 3:\n    import bad",
    "typing": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import bad",
    "variable": "import os\nif os.getenv('NOT_SET'):\n    import bad",
    "set variable": "import os\nos.environ['A'] = '1'\nif 'A' not in os.environ:\n    import bad",
    "frozen": "import sys\nif getattr(sys, 'frozen', False):\n    import bad",
    "uncalled": "def f():\n    import bad",
    "fallback": "try:\n    import bad\nexcept ImportError:\n    import good",
    "bare": "try:\n    import bad\nexcept:\n    pass",
    "tuple": "import ctypes\ntry:\n    ctypes.CDLL('./libbad.so')\n"
    "except (KeyError, IOError):\n    pass",
    "own class": "class E(ImportError): pass\ndef f():\n    try:\n        import bad\n"
    "    except ImportError:\n        raise E\ntry:\n    f()\nexcept ImportError:\n    pass",
    "suppressed": "import contextlib\nwith contextlib.suppress(ImportError):\n    import bad",
    "flag": "try:\n    import absent\n    OK = True\nexcept ImportError:\n    OK = False\n"
    "if OK:\n    import bad",
    "find_spec": "import importlib.util\nif importlib.util.find_spec('absent'):\n    import absent",
    "variants": "import ctypes\nfor n in ('none', 'bad', 'good', 'bad'):\n    try:\n"
    "        lib = ctypes.CDLL('./lib%s.so' % n)\n        break\n    except OSError:\n"
    "        pass\n"
    "else:\n    raise OSError",
    "early return": "def f():\n    return\n    import bad\nf()",
    "probe": "import ctypes\nlib = ctypes.CDLL('./libgood.so')\n"
    "if hasattr(lib, 'third'):\n    lib.third()",
    "lazy": "import os, sys\nsys.setdlopenflags(os.RTLD_LAZY | os.RTLD_NOW)\nimport bad",
    "lazy ctypes": "import ctypes, os\nctypes.CDLL('./libbad.so', os.RTLD_LAZY)",
    "aliased": "import sys, good\nsys.modules['absent'] = good\nimport absent",
    "rebound": "name = 'good'\nfirst = name\nname = 'bad'\n__import__(first)",
    "exits first": "import sys\nsys.exit(0)\nimport bad",
    "cycle": "import ring_a",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(Workshop(tmp_path_factory.mktemp("following")))
    for stem in ("bad", "pkg/bad", "starry/bad", "space/bad", "lib/hidden"):
        project.bad(stem)
    project.good("good"), project.good("pkg/good")
    project.write("starry/job.py", "if __name__ == '__main__':\n    import bad")
    project.bad_library("libbad.so"), project.good_library("libgood.so")
    project.write("pkg/__init__.py", "")
    project.write("starry/__init__.py", "__all__ = ['bad']")
    project.write("ring_a.py", "import ring_b")
    project.write("ring_b.py", "import ring_a")
    lend(project, "cffi", "_cffi_backend", "pycparser")
    return project


@pytest.fixture
def here(built, monkeypatch):
    monkeypatch.chdir(built.shop.root)
    return built


def place(project, source, where):
    """An installed module is followed by other means than the user's own."""
    source = source.format(root=project.shop.root)
    if where == "script":
        return source
    if where == "main" and "import *" not in source:
        return f"def main():\n{indent(source, '    ')}\nif __name__ == '__main__':\n    main()"
    project.install("installed.py", source)
    return "import installed"


@pytest.mark.parametrize("where", ["script", "main", "installed"])
@pytest.mark.parametrize("name", REACHING)
def test_a_broken_file_that_is_reached_is_an_error(here, name, where):
    result = here.judge(place(here, REACHING[name], where), "unresolved-symbol")
    assert result.loader_error.endswith(".so: undefined symbol: nowhere_at_all")


@pytest.mark.parametrize("where", ["script", "main", "installed"])
@pytest.mark.parametrize("name", PASSING)
def test_one_that_is_passed_by_is_none(here, name, where):
    here.judge(place(here, PASSING[name], where))


def test_the_scripts_folder_comes_first_and_the_working_directory_is_not_on_the_path(here):
    here.write("tools/bad.py", "")
    here.judge("import bad", script="tools/main.py")
    here.judge("import good", "module-not-found", script="tools/main.py")


def test_a_finding_names_the_chain(here):
    here.write("helpers.py", "import os\nfrom pkg import bad")
    result = here.judge("\n\nimport helpers", "unresolved-symbol")
    assert "it is reached by main.py:3 -> helpers.py:2 -> pkg.bad" in result.findings[0].evidence
    assert result.loader_error == here.really("main.py").stderr.split("ImportError: ")[1].strip()


def test_a_failure_that_is_worked_around_is_a_note(here):
    (finding,) = here.judge(PASSING["fallback"]).findings
    assert (finding.cause, finding.severity) == ("unresolved-symbol", "note")


def test_variants_are_one_finding(here):
    source = PASSING["variants"].replace("'good', ", "'nor', ")
    (finding,) = here.judge(source, "unresolved-symbol").findings
    assert any("2 other ways" in note and "libnor.so" in note for note in finding.evidence)
    assert len(here.judge(PASSING["variants"]).findings) == 1


def test_faults_behind_the_first_are_found_too(here):
    here.judge("import absent\nimport bad", "module-not-found", "unresolved-symbol")


def test_a_failure_under_an_unknown_condition_leaves_the_verdict_open(here):
    here.write("main.py", "import sys\nif len(sys.argv) > 1:\n    import bad")
    assert (here.really("main.py").returncode, here.really("main.py", "x").returncode) == (0, 1)
    report = here.check()
    (result,) = report.results
    assert (result.verdict, [f.severity for f in result.findings]) == ("unknown", ["note"])
    assert result.not_followed[0].startswith("main.py:3: if this is reached")


@pytest.mark.parametrize(
    ("source", "verdict", "reason"),
    [
        ("import ctypes, sys\nctypes.CDLL(sys.argv[1])", "unknown", "which library is opened"),
        ("import importlib, sys\nimportlib.import_module(sys.argv[1])", "unknown", "which module"),
        ("import sys\nsys.path.append(input())\nimport hidden", "unknown", "sys.path has an entry"),
        ("import os\nos.system('make')\nimport made", "unknown", "an earlier command"),
        (
            "import os, sys\nos.execv('/bin/sh', sys.argv)\nimport bad",
            "unknown",
            "starts anew",
        ),
        ("def f():\n    import bad", "loads", "not seen to be called"),
    ],
)
def test_what_cannot_be_followed_is_said_in_one_line(here, source, verdict, reason):
    here.write("main.py", source)
    report = here.check()
    (result,) = report.results
    assert (result.verdict, result.findings) == (verdict, ())
    assert reason in report.to_dict()["results"][0]["not_followed"][0]
    (line,) = [
        line for line in str(report).splitlines() if "symcheck run -- python main.py" in line
    ]
    assert line.startswith("not followed: main.py:")


def test_nothing_of_the_program_is_run(here):
    here.write(
        "main.py", "import os\nopen('mark', 'w').close()\nos.mkdir('mark2')\nos.remove('main.py')"
    )
    before = sorted(os.listdir())
    assert symcheck.check("main.py").ok
    assert sorted(os.listdir()) == before


def test_a_script_without_a_suffix_is_known_by_its_first_line(here):
    here.write("tool", "#!/usr/bin/env python3\nimport bad")
    assert subprocess.run([here.env.python, "tool"], capture_output=True).returncode
    assert here.check("tool").results[0].verdict == "fails"


def test_options_are_taken_to_have_their_defaults(here):
    source = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--use-gpu", action="store_true")
        parser.add_argument("-e", "--engine", default={!r})
        options = parser.parse_args()
        if options.use_gpu:
            import bad
        __import__(options.engine)
    """
    result = here.judge(source.format("good"))
    assert result.assumes == ("its options have their defaults",)
    assert result.not_followed[0].startswith("main.py:7: with other options")
    here.judge(source.format("bad"), "unresolved-symbol")
