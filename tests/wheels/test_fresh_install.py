"""A wheel's verdict is that of its import after a fresh install. The real import is the judge."""

import json
import subprocess
import sys
import sysconfig

import pytest

import symcheck
from symcheck.packages import standard_library
from symcheck.packages.module_names import is_named_for
from tests.toolchain import other_python
from tests.wheels.building import MACHINE, PYTHON, SUFFIX, found, install, library, pack

PURE, UNDECLARED = "py3-none-any", "undeclared-dependency"
ONLY_OURS = f"{PYTHON}-none-any"
on_x86 = pytest.mark.skipif(MACHINE != "x86_64", reason="only x86-64 code is disassembled")


def pure(shop, source, more=None, tags=PURE, **options):
    return pack(shop, {"demo/__init__.py": source, **(more or {})}, tags=tags, **options)


def really_imports(env, *wheels, code="import demo"):
    install(env, *wheels)
    return not subprocess.run([env.python, "-Ic", code], capture_output=True).returncode


def outcome(wheel, env, **options):
    report = symcheck.check(wheel, env.python, **options)
    return report.results[-1].verdict, found(report)


def with_init(shop, statements, *flags, before=""):
    source = f"""#include <Python.h>
        {before}
        static struct PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "_c", 0, -1}};
        PyMODINIT_FUNC PyInit__c(void) {{ {statements}; return PyModule_Create(&definition); }}"""
    built = shop.library(f"_c{SUFFIX}", source, f"-I{sysconfig.get_path('include')}", "-s", *flags)
    return pack(shop, {"demo/__init__.py": "from . import _c", f"demo/{built.name}": built})


SWALLOWING = """class Quiet:
    def __enter__(self): pass
    def __exit__(self, kind, error, trace):
        if isinstance(error, ImportError):
            return True
with Quiet():
    import yaml
"""


@pytest.mark.parametrize(
    ("source", "is_sound"),
    [
        ("import yaml", False),
        ("from . import part", False),
        ("try:\n    import yaml\nexcept ImportError:\n    raise ImportError('get it')", False),
        ("try:\n    import yaml\nexcept ImportError:\n    yaml = None", True),
        ("import importlib.util\nif importlib.util.find_spec('yaml'):\n    import yaml", True),
        ("import typing\nif typing.TYPE_CHECKING:\n    import yaml", True),
        ("def load():\n    import yaml", True),
        ("import os, sys\nsys.path.append(os.path.dirname(__file__) + '/own')\nimport yaml", True),
        (SWALLOWING, True),
    ],
)
@pytest.mark.parametrize("is_here", [False, True], ids=["absent", "installed here"])
def test_an_import_that_is_not_required(shop, env, source, is_sound, is_here):
    wheel = pure(shop, source, {"demo/part.py": "import yaml", "demo/own/yaml.py": ""})
    if is_here:
        env.register("pyyaml", "6", [shop.write(env.site / "yaml.py", "")])
    assert outcome(wheel, env) == (
        ("loads", []) if is_sound else ("fails", [("error", UNDECLARED)])
    )
    assert really_imports(shop.environment("fresh"), wheel) == is_sound


def test_the_fix_names_the_project(shop, env):
    (finding,) = symcheck.check(pure(shop, "import yaml"), env.python).findings
    assert '"pyyaml"' in finding.fix.summary
    assert outcome(pure(shop, "import yaml", requires=["PyYAML>=5"]), env) == ("loads", [])


def test_a_requirement_that_is_not_here_leaves_it_open(shop, env):
    wheel = pure(shop, "import yaml, middle", requires=["middle"])
    assert outcome(wheel, env) == ("unknown", [("warning", UNDECLARED)])
    for requires, expected in (([], "fails"), (["pyyaml"], "loads")):
        pack(shop, {"middle.py": ""}, name="middle", tags=PURE, requires=requires)
        assert outcome(wheel, env)[0] == expected


def test_what_a_well_known_requirement_brings(shop, env):
    assert outcome(pure(shop, "import numpy", requires=["pandas"]), env) == ("loads", [])
    assert outcome(pure(shop, "import yaml", requires=["numpy"]), env)[0] == "fails"


def test_an_import_under_an_unknown_condition_is_a_warning(shop, env):
    source = "import time\nif time.time() > 9:\n    import yaml"
    assert outcome(pure(shop, source), env) == ("loads", [("warning", UNDECLARED)])
    assert outcome(pure(shop, source, requires=["pyyaml; extra == 'all'"]), env) == ("loads", [])


@pytest.mark.parametrize(
    ("project", "name", "expected"),
    [
        ("PyYAML", "yaml", True),
        ("opencv-python-headless", "cv2", True),
        ("google-cloud-storage", "google", True),
        ("python-iso639", "iso639", True),
        ("protobuf", "google", True),
        ("tensorflow-cpu", "tensorflow", True),
        ("ruamel.yaml", "ruamel", True),
        ("z3-solver", "libz3", True),
        ("numpy-stl", "numpy", False),
        ("types-requests", "requests", False),
    ],
)
def test_which_project_seems_to_supply_a_module(project, name, expected):
    assert is_named_for(project, name) == expected


BACKPORT = (
    "import sys\nif sys.version_info >= (3, 11):\n    import tomllib\nelse:\n    import tomli"
)


@pytest.mark.parametrize(
    ("source", "floor", "cause"),
    [
        ("import tomllib", "3.10", "wheel-tag"),
        ("from typing import Self", "3.10", "wheel-tag"),
        ("match 1:\n    case 1: pass", "3.9", "wheel-tag"),
        ("def f(x: int | None): pass", "3.9", "wheel-tag"),
        ("class A:\n    x: list[int]", "3.8", "wheel-tag"),
        (BACKPORT, "3.10", UNDECLARED),
        ("from __future__ import annotations\ndef f(x: int | None): pass", "3.9", None),
        ("try:\n    from typing import Self\nexcept ImportError:\n    pass", "3.9", None),
        ("import sys\nif sys.version_info >= (3, 10):\n    from . import new", "3.9", None),
    ],
)
def test_the_oldest_python_that_it_admits(shop, env, source, floor, cause):
    more = {"demo/new.py": "match 1:\n    case 1: pass"}
    assert outcome(pure(shop, source, more, requires_python=">=3.11"), env) == ("loads", [])
    wheel = pure(shop, source, more, requires_python=f">={floor}")
    assert outcome(wheel, env) == ("loads", [("error", cause)] if cause else [])
    assert really_imports(shop.environment("old", other_python(floor)), wheel) == (not cause)


def test_a_marker_is_evaluated_for_the_oldest_python(shop, env):
    requires = ["tomli; python_version < '3.11'"]
    assert outcome(pure(shop, BACKPORT, requires=requires, requires_python=">=3.9"), env)[1] == []


def test_a_module_that_a_later_python_has_dropped(shop, env):
    (finding,) = symcheck.check(pure(shop, "import cgi"), env.python).findings
    assert (finding.severity, finding.cause) == ("error", "wheel-tag")
    requirement = finding.fix.summary.split('"')[1]
    assert requirement == "legacy-cgi; python_version >= '3.13'"
    assert outcome(pure(shop, "import cgi", requires=[requirement]), env) == ("loads", [])


def test_a_source_that_no_python_parses(shop, env):
    wheel = pure(shop, "<<<<<<< HEAD\nx = 1", tags=ONLY_OURS)
    assert outcome(wheel, env) == ("fails", [("error", "wheel-tag")])
    assert not really_imports(env, wheel)


HAS = """
import importlib, json, sys
def has(dotted):
    module, _, name = dotted.rpartition(".")
    try:
        exec("from %s import %s" % (module, name) if module else "import " + name, {})
    except ImportError as error:
        return bool(error.name) and error.name.startswith("_")  # a build may lack its library
    return True
print(json.dumps({name: has(name) for name in sys.argv[1:]}))
"""


@pytest.mark.parametrize("minor", range(7, 14))
def test_the_table_of_the_standard_library(minor):
    names = {*standard_library.ADDED_IN, *standard_library.REMOVED_IN} - {"nis", "ossaudiodev"}
    command = [other_python(f"3.{minor}"), "-IS", "-W", "ignore", "-c", HAS, *names]
    real = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = {n: not standard_library.is_lacking(n, (3, minor), on_windows=False) for n in names}
    assert ours == real


@pytest.mark.parametrize(
    ("entry", "is_sound"),
    [("demo.cli:main", True), ("demo.gone:main", False), ("demo.cli:run", False), ("cli:m", False)],
)
def test_a_command(shop, env, entry, is_sound):
    more = {
        "demo/cli.py": "def main(): pass",
        "demo-1.0.dist-info/entry_points.txt": f"[console_scripts]\r\ntool = {entry}\r\n",
    }
    wheel = pure(shop, "", more)
    assert outcome(wheel, env)[1] == ([] if is_sound else [("error", "module-not-found")])
    install(env, wheel)
    assert (not subprocess.run(env.root / "bin/tool", capture_output=True).returncode) == is_sound


@pytest.mark.parametrize(
    "guard", ["if True:", "import contextlib\nwith contextlib.suppress(OSError):"]
)
@pytest.mark.parametrize("held", ["table.csv", "other.csv"])
def test_a_data_file_that_its_import_reads(shop, env, guard, held):
    source = f"import os\n{guard}\n    with open(os.path.dirname(__file__) + '/table.csv'): pass"
    wheel = pure(shop, source, {f"demo/{held}": ""})
    assert (outcome(wheel, env)[0] == "loads") == really_imports(env, wheel)


@pytest.mark.parametrize(
    ("requires", "description", "is_sound"),
    [
        ([], "", False),
        (["numpy"], "import demo", False),
        (["numpy"], "", True),
        (["demo-core"], "import demo", True),
    ],
)
def test_a_wheel_with_no_code(shop, env, requires, description, is_sound):
    about = [f"Summary: {description}"]
    wheel = pack(shop, {}, tags=PURE, requires=requires, about=about)
    assert outcome(wheel, env)[1] == ([] if is_sound else [("warning", "module-not-found")])


@on_x86
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ('if (!PyImport_ImportModule("numpy")) return NULL', UNDECLARED),
        ('if (!PyImport_ImportModule("demo.util")) return NULL', "module-not-found"),
        ('if (!PyImport_ImportModule("json")) return NULL', None),
        ('if (!PyImport_ImportModule("numpy")) PyErr_Clear()', None),
        ("", None),
    ],
)
def test_an_import_from_compiled_code(shop, env, level, statements, cause):
    later = 'PyObject *later(void) { return PyImport_ImportModule("yaml") ? Py_None : NULL; }'
    wheel = with_init(shop, statements, level, before=later)
    assert outcome(wheel, env) == (("fails", [("error", cause)]) if cause else ("loads", []))
    assert really_imports(env, wheel) == (not cause)


SCALE = """float v[64];
    __attribute__((noinline, target("avx512f,prefer-vector-width=512")))
    void scale(float k) { for (int i = 0; i < 64; i++) v[i] = v[i] * k + k; }"""


@on_x86
@pytest.mark.parametrize(
    ("statements", "more", "dies"),
    [
        ("scale(2)", "", True),
        ("", "__attribute__((constructor)) static void start(void) { scale(2); }", True),
        ('if (__builtin_cpu_supports("avx512f")) scale(2)', "", False),
        ("", "", False),
    ],
)
def test_avx512_in_a_stripped_module(shop, env, statements, more, dies):
    wheel = with_init(shop, statements, "-O3", before=SCALE + more)
    assert outcome(wheel, env) == ("loads", [("warning", "cpu-level")] if dies else [])
    install(env, wheel)
    shop.run("qemu-x86_64", "--version")
    command = ["qemu-x86_64", "-cpu", "Haswell", env.python, "-Ic", "import demo"]
    assert bool(subprocess.run(command, capture_output=True).returncode) == dies


def for_numpy_1(shop, *requires, **options):
    """A module with the strings that NumPy 1's `import_array` leaves."""
    texts = ("numpy.core._multiarray_umath", "module compiled against ABI version 0x%x")
    source = f"""const char *texts[] = {{{", ".join(map(json.dumps, texts))}}};
        void use(void) {{ PyCapsule_GetPointer(); }} void PyInit__c(void) {{}}"""
    built = shop.library("_c.so", source)
    return pack(shop, {"demo/_c.so": built}, requires=requires, **options)


@pytest.mark.parametrize("installed", [None, "1.26.4", "2.1.0"])
def test_a_build_for_numpy_1(shop, env, installed):
    if installed:
        env.register("numpy", installed, [shop.write(env.site / "numpy/__init__.py", "")])
    loose = symcheck.check(for_numpy_1(shop, "numpy>=1.21"), env.python)
    assert (loose.results[-1].verdict, found(loose)) == ("fails", [("error", "loose-requirement")])
    pinned = loose.findings[0].fix.alternatives[0].summary.split('"')[1]
    assert outcome(for_numpy_1(shop, pinned), env) == ("loads", [])


def test_numpy_2_is_out_of_reach_or_may_be(shop, env):
    old = for_numpy_1(shop, "numpy", tags=f"cp38-cp38-manylinux_2_17_{MACHINE}")
    assert outcome(old, env)[1] == []
    assert outcome(for_numpy_1(shop, "numpy", "scipy<1.9"), env)[1] == [
        ("warning", "loose-requirement")
    ]


def test_numpy_2_that_is_named_against_the_pin_still_fails(shop, env):
    numpy = pack(shop, {"numpy/__init__.py": ""}, name="numpy", version="2.1", tags=PURE)
    pinned = for_numpy_1(shop, "numpy<2")
    assert outcome(pinned, env) == ("loads", [])
    assert outcome(pinned, env, with_wheels=numpy) == ("fails", [("error", "numpy-abi")])


def test_a_library_that_its_users_have_to_install(shop, env):
    wheel = pure(shop, "import ctypes\nctypes.CDLL('libnowhere.so.3')")
    assert outcome(wheel, env) == ("unknown", [("note", UNDECLARED)])


def test_a_damaged_library_that_nothing_links(shop, env):
    whole = library(shop, "libindex-12ab34cd.so").read_bytes()
    wheel = pack(shop, {"demo/__init__.py": "", "demo.libs/libindex-12ab34cd.so": whole[:2000]})
    assert outcome(wheel, env) == ("fails", [("error", "corrupt-file")])


def test_a_wheel_that_this_python_may_not_install_is_read_as_its_own(shop, env):
    later = f">=3.{sys.version_info.minor + 1}"
    assert outcome(pure(shop, "type Blob = bytes", requires_python=later), env) == ("loads", [])


TRYING = """import ctypes, os
def load():
    for folder in (os.path.dirname(__file__), os.environ.get('DEMO_HOME', '')):
        try:
            return ctypes.CDLL(os.path.join(folder, 'libdemo.so'))
        except OSError:
            pass
if not load():
    raise ImportError('no library')
"""


@pytest.mark.parametrize("has_library", [True, False])
def test_a_platform_wheel_without_the_library_that_it_wraps(shop, has_library):
    env = shop.environment()
    held = {"demo/libdemo.so": library(shop, "made/libdemo.so")} if has_library else {}
    wheel = pure(shop, TRYING, held, tags=f"py3-none-manylinux_2_36_{MACHINE}")
    assert symcheck.check(wheel, env.python).ok == really_imports(env, wheel) == has_library


def test_an_import_that_raises_does_not_load(shop):
    wheel = pure(shop, "import sys\nif sys.platform != 'win32':\n    raise RuntimeError('no')")
    assert outcome(wheel, shop.environment())[0] == "unknown"


@pytest.mark.parametrize(
    ("value", "is_lost"),
    [("demo", False), ("demo.gone:hook", True), ("demo.gone [x]", False), ("demo.Class", False)],
)
def test_a_plugins_entry_point(shop, value, is_lost):
    wheel = pure(shop, "", {"demo-1.0.dist-info/entry_points.txt": f"[host]\na = {value}\n"})
    assert outcome(wheel, shop.environment())[1] == [("warning", "module-not-found")] * is_lost


def test_each_broken_command_is_named(shop):
    lines = "[console_scripts]\na = demo.lost:main\nb = demo:main\nc = demo.gone:main\n"
    wheel = pure(shop, "def main(): pass", {"demo-1.0.dist-info/entry_points.txt": lines})
    findings = symcheck.check(wheel, shop.environment().python).findings
    assert sorted(finding.message.partition(",")[0] for finding in findings) == [
        "its command `a` runs `demo.lost`",
        "its command `c` runs `demo.gone`",
    ]


def test_a_python_of_the_far_future_keeps_its_standard_library(shop):
    wheel = pack(shop, {"demo/__init__.py": "import tomllib"}, tags="cp711-none-win32")
    assert not any("tomllib" in finding.message for finding in symcheck.check(wheel).findings)
