"""Python packages on the wrong version of each other."""

import importlib
import subprocess

import pytest

import symcheck
from tests.programs.support import extension
from tests.toolchain import other_python


def pair(project, front, core="old = 1", requirement="core>=2"):
    project.install("core/__init__.py", '__version__ = "1.0"')
    project.install("core/util.py", core)
    project.install("front/__init__.py", front)
    project.record("core")
    project.record("front", "3.0", requirement)


@pytest.mark.parametrize(
    "source",
    ["from core.util import new", "from core.errors import Error", "from core import Query"],
)
def test_a_name_that_the_release_lacks(project, source):
    pair(project, source)
    (finding,) = project.judge("import front", "dependency-version").findings
    assert "front 3.0" in finding.message and "core 1.0" in finding.message
    assert finding.fix.commands[0].endswith(" 'core>=2'")


@pytest.mark.parametrize(
    "core",
    [
        '"""`new` was removed."""\n# new = 1',
        "def __getattr__(name):\n    if name == 'a':\n        return 1\n    raise AttributeError",
        "def fill(record, fields):\n    for key in fields:\n        setattr(record, key, 1)",
    ],
)
def test_a_removed_name_asks_for_a_newer_importer(project, core):
    pair(project, "from core.util import new", core, "core")
    (finding,) = project.judge("import front", "dependency-version").findings
    assert finding.fix.commands[0].endswith("--upgrade front")


@pytest.mark.parametrize(
    "core",
    [
        "old, new = 1, 2",
        "for name in ('n' 'ew',):\n    globals()[name] = 1",
        "import sys\nsetattr(sys.modules[__name__], 'ne' + 'w', 1)",
        "def __getattr__(name):\n    return 1",
        "from os.path import *\nfrom os import sep as new",
        "exec('ne' 'w = 1')",
        "def add(name):\n    from core import util\n    setattr(util, name, 1)\nadd('ne' 'w')",
        "from core import (\n    util,\n)\nfor name in ['ne' 'w']:\n    setattr(util, name, 1)",
        "import sys\nme = sys.modules['core.util']\nsetattr(\n    me, 'ne' 'w', 1)",
    ],
)
def test_a_name_that_is_made_in_another_way(project, core):
    pair(project, "from core.util import new", core, "core")
    project.judge("import front")


@pytest.mark.parametrize("patch", ["core.util.new = 1", "setattr(core.util, 'new', 1)"])
def test_a_name_that_the_importer_puts_there_first(project, patch):
    pair(project, f"import core.util\n{patch}\nfrom core.util import new", requirement="core")
    project.judge("import front")


@pytest.mark.parametrize(
    "source",
    [
        "VALUE = core.new",
        "class Own(core.new):\n    pass",
        "class Own:\n    def method(self) -> list[core.new]: ...",
        "def function(option=core.new):\n    pass",
    ],
)
def test_an_attribute_that_the_release_lacks(project, source):
    pair(project, f"import core\n{source}")
    project.judge("import front", "dependency-version")


@pytest.mark.parametrize(
    "source",
    [
        "import core\ndef function():\n    return core.new",
        "from __future__ import annotations\nimport core\ndef function(x: core.new): pass",
        "import core\nVALUE = core.new if hasattr(core, 'n' 'ew') else None",
        "import core\nVALUE = lambda: core.new",
        "import core\ntry:\n    VALUE = core.new\nexcept AttributeError:\n    pass",
        "import core\ncore.new = 1\nVALUE = core.new",
        "import core, core.util\nVALUE = core.util",
        "import core\nclass Own:\n    core = ''\n    VALUE = core.upper",
        "core = ''\nVALUE = core.upper\nimport core",
    ],
)
def test_an_attribute_that_the_import_does_not_miss(project, source):
    pair(project, source, requirement="core")
    project.judge("import front")


@pytest.mark.parametrize(
    "use", ["import numpy as np\nKIND = np.float_", "from numpy import float_"]
)
@pytest.mark.parametrize("version", ["1.26.4", "2.0.0"])
def test_a_name_that_numpy_has_removed(project, use, version):
    names = ["float_"] if version < "2" else []
    supplier = "def __getattr__(name):\n    raise AttributeError(name)"
    project.install("numpy/__init__.py", f"globals().update(dict.fromkeys({names}))\n{supplier}")
    project.install("front/__init__.py", use)
    project.record("numpy", version)
    project.record("front", "3.0", "numpy")
    project.judge("import front", *[] if names else ["dependency-version"])


@pytest.mark.parametrize("version", ["1.24.4", "1.25.0"])
def test_a_name_that_numpy_has_yet_to_add(project, version):
    names = ["dtypes"] if version > "1.25" else []
    supplier = "def __getattr__(name):\n    raise AttributeError(name)"
    project.install("numpy/__init__.py", f"globals().update(dict.fromkeys({names}))\n{supplier}")
    project.record("numpy", version)
    project.judge("from numpy import dtypes", *[] if names else ["dependency-version"])


def test_an_optional_import_is_not_blamed_for_a_version_check(project):
    optional = "def look():\n    try:\n        import absent\n    except ImportError:\n        pass"
    pair(project, f"{optional}\nlook()\n{guarded(GUARDS[0].format(2))}")
    project.judge("import front", "dependency-version")


def test_a_missing_name_with_a_fallback(project):
    source = (
        "try:\n    from core.util import new\nexcept ImportError:\n    from core.util import old"
    )
    pair(project, source, requirement="core")
    project.judge("import front")


GUARDS = [
    "core.__version__ < '{}'",
    "importlib.metadata.version('core') < '{}'",
    "int(re.match(r'(\\d+)\\.(\\d+)', core.__version__).group(1)) < {}",
    "tuple(map(int, core.__version__.split('.'))) < ({},)",
]


def guarded(condition):
    check = f"def check():\n    if {condition}:\n        raise ImportError('wrong version')"
    return f"import core, importlib.metadata, re\n{check}\ncheck()"


@pytest.mark.parametrize("condition", GUARDS)
def test_a_version_check_that_raises(project, condition):
    pair(project, guarded(condition.format(2)))
    (finding,) = project.judge("import front", "dependency-version").findings
    assert finding.fix.commands[0].endswith(" 'core>=2'")


@pytest.mark.parametrize("condition", GUARDS)
def test_a_version_check_that_is_looser_than_the_metadata(project, condition):
    pair(project, guarded(condition.format(1)))
    assert project.found("import front") == ("unknown", ("warning", "dependency-version"))
    assert not project.really("main.py").returncode


def test_a_name_that_a_compiled_module_lacks(project):
    extension(project.shop, "ops", 'const char name[] = "roi_align";')
    assert project.found("from ops import nms") == ("unknown",)
    assert project.found("from ops import roi_align") == ("loads",)


@pytest.mark.parametrize("source", ["from collections import Mapping", "from fractions import gcd"])
def test_a_name_that_this_python_has_dropped(project, source):
    pair(project, source, requirement="core")
    (finding,) = project.judge("import front", "dependency-version").findings
    assert "Python 3." in finding.message and finding.fix.commands[0].endswith("--upgrade front")


def test_several_names_with_one_fix_are_one_finding(project):
    pair(project, "from core.util import new\nfrom core.util import newer")
    project.judge("import front", "dependency-version")


def test_every_name_of_some_standard_modules_is_there(project):
    modules = ("ssl", "socket", "signal", "re", "collections", "typing", "http.client", "decimal")
    public = ((one, dir(importlib.import_module(one))) for one in modules)
    names = ((one, n) for one, found in public for n in found if not n.startswith("__"))
    project.judge("".join(f"from {module} import {name}\n" for module, name in names))


def test_the_version_of_a_package_that_is_not_installed(project):
    assert project.found("import importlib.metadata as m\nm.version('absent')") == ("unknown",)


def test_syntax_that_is_too_new(project):
    project.write("helper.py", "match 1:\n    case _: pass")
    project.judge("import helper")
    assert symcheck.check("main.py", other_python("3.8")).results[0].verdict == "unknown"


SHIM = """
import sys, types
moves, __path__ = types.ModuleType("shim.moves"), []
class Finder:
    def find_module(self, name, path=None):
        return self if name == "shim.moves" else None
    def load_module(self, name):
        return sys.modules.setdefault(name, moves)
sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize(("version", "verdict"), [("3.8", "loads"), ("3.12", "fails")])
def test_a_finder_of_the_old_kind(shop, version, verdict):
    venv = shop.environment(python=other_python(version))
    (venv.site / "shim.py").write_text(SHIM)
    real = subprocess.run(
        [venv.python, shop.write("main.py", "import shim.moves")], capture_output=True
    )
    assert bool(real.returncode) == (verdict == "fails")
    assert symcheck.check("main.py", venv.python).results[0].verdict == verdict


@pytest.mark.parametrize(
    ("strings", "verdict"),
    [
        (("__test__", "__main__", "_sizes"), "unknown"),
        (("__test__", "__main__", "sizes"), "loads"),
        (("__test__", "__main__", "from-import-* object"), "loads"),
        (("compressed",), "loads"),
    ],
)
def test_a_name_that_a_cython_module_has_dropped(project, strings, verdict):
    texts = enumerate(("cython_runtime", *strings))
    source = "".join(f'const char text{number}[] = "{text}";' for number, text in texts)
    extension(project.shop, f"{project.site}/codec", source)
    project.install("front.py", "from codec import sizes")
    assert project.found("import front") == (verdict,)


def test_an_open_upgrade_gives_way_to_a_named_release_of_that_package(project):
    project.install("core/__init__.py", "old = 1"), project.record("core", "1.0")
    project.install("front/__init__.py", "from core import gone"), project.record("front", "1.0")
    project.install("app/__init__.py", "import front"), project.record("app", "1.0", "front>=2,<3")
    project.write("main.py", "import app")
    commands = {finding.fix.commands for finding in project.check().findings}
    assert len(commands) == 1 and "--upgrade" not in str(commands), commands


BACKEND = 'const char backend[] = "_cffi_backend";'
NAMES = [f"FLAG_{number}" for number in range(10)]


def binding(project, package, names):
    """A package that hands on the `lib` of its compiled module in a way that is not followed."""
    added = "".join(f'PyModule_AddIntConstant(lib, "{name}", 1);' for name in names)
    start = f"""PyObject *lib = PyModule_New("lib"), *own = PyModule_Create(&def); {added}
    PyModule_AddObject(own, "lib", lib); return own"""
    extension(project.shop, f"{project.site}/{package}/_c", BACKEND, start=start)
    project.install(f"{package}/__init__.py", "from . import _c\nlib = dict(**vars(_c)).pop('lib')")
    project.record(package)


@pytest.mark.parametrize(
    ("source", "use", "causes"),
    [
        ("core", "_lib.FLAG_9", []),
        ("core", "_lib.GONE", ["dependency-version"]),
        ("core", "lambda: _lib.GONE", []),
        ("rich", "_lib.GONE", []),
    ],
)
def test_a_name_that_a_cffi_module_has_dropped(project, source, use, causes):
    binding(project, "core", NAMES)
    if source == "rich":
        binding(project, "rich", [*NAMES, "GONE"])
    uses = "".join(f"{name} = _lib.{name}\n" for name in NAMES)
    text = f"import core\nfrom {source} import lib as _lib\n{uses}X = {use}"
    project.install("front/__init__.py", text), project.record("front", "3.0", "core")
    project.judge("import front", *causes)
