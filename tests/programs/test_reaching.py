"""The ways in which a package comes to load a file, whether it is installed or a checkout."""

import os
from textwrap import dedent

import pytest

import symcheck
from tests.causes.support import calling, defining
from tests.programs.support import SUFFIX, extension
from tests.toolchain import other_python

LOAD = "from . import _ext"
PATH = f"import os\npath = os.path.join(os.path.dirname(__file__), '_ext{SUFFIX}')\n"
WAYS = {
    "constructor": f"class A:\n    def __init__(self):\n        {LOAD}\na = A()",
    "helper of a constructor": f"""
class A:
    def __init__(self):
        self.start()
    def start(self):
        {LOAD}
a = A()""",
    "static method": f"class A:\n    @staticmethod\n    def f():\n        {LOAD}\nx = A.f()",
    "class body": f"class A:\n    {LOAD}",
    "call in a class body": f"def f():\n    {LOAD}\nclass A:\n    x = f()",
    "decorator": f"def native(f):\n    {LOAD}\n    return f\n@native\ndef add(): pass",
    "alias": "from importlib import import_module as bring\nx = bring('._ext', __name__)",
    "one line": f"def start(): {LOAD}\nstart()",
    "either definition": f"""
import threading
if threading.active_count():
    def start():
        {LOAD}
else:
    def start():
        {LOAD}
start()""",
    "deep": f"def a(): b()\ndef b(): c()\ndef c(): d()\ndef d(): e()\ndef e():\n    {LOAD}\na()",
    "own dlopen": PATH + "import ctypes\ndef dlopen(_, x):\n    ctypes.CDLL(x)\ndlopen(0, path)",
    "module_from_spec": PATH
    + "import importlib.util as u\nu.module_from_spec(u.spec_from_file_location('_ext', path))",
    "ExtensionFileLoader": PATH
    + "import importlib.machinery as m\nm.ExtensionFileLoader('_ext', path).load_module()",
    "spec_from_loader": PATH
    + """import importlib.machinery as m, importlib.util as u
u.module_from_spec(u.spec_from_loader('_ext', m.ExtensionFileLoader('_ext', path)))""",
    "LibraryLoader": PATH + "import ctypes\nctypes.LibraryLoader(ctypes.CDLL).LoadLibrary(path)",
    "resources": f"""
import contextlib, ctypes, importlib.resources as r
path = contextlib.ExitStack().enter_context(r.as_file(r.files(__name__) / '_ext{SUFFIX}'))
ctypes.CDLL(str(path))""",
    "chdir": f"""
import contextlib, ctypes, os
with contextlib.chdir(os.path.dirname(__file__)):
    ctypes.CDLL('./_ext{SUFFIX}')""",
}


@pytest.fixture(params=["installed", "checkout"])
def top(request, project):
    """The folder that holds the packages."""
    return project.site if request.param == "installed" else "."


@pytest.mark.parametrize("way", WAYS)
def test_a_way_to_load(project, top, way):
    project.write(f"{top}/gear/__init__.py", WAYS[way])
    project.bad(f"{top}/gear/_ext")
    project.judge("import gear", "unresolved-symbol")
    project.good(f"{top}/gear/_ext")
    project.judge("import gear")


def test_a_decorator_whose_body_is_put_off(project):
    source = """
        def maker(caller):
            return lambda function: function
        @maker
        def plotting(function):
            import absent_plotter
        @plotting
        def draw(): pass
    """
    project.install("gear/__init__.py", source)
    project.judge("import gear")


def test_a_lazy_submodule_in_an_assignment(project, top):
    source = """
        def __getattr__(name):
            if name == "fast":
                import base._fast as fast
                return fast
            raise AttributeError(name)
    """
    project.write(f"{top}/base/__init__.py", source)
    project.write(f"{top}/frames/__init__.py", "import base\nKind = base.fast")
    project.bad(f"{top}/base/_fast")
    project.judge("import base")
    project.judge("import frames", "unresolved-symbol")


def test_a_path_that_cannot_be_worked_out(project, top):
    source = """
        import ctypes, os, string
        ctypes.CDLL(string.Template("$at/libcore.so").substitute(at=os.path.dirname(__file__)))
    """
    project.write(f"{top}/gear/__init__.py", source)
    library = project.good_library(f"{top}/gear/libcore.so")
    project.judge("import gear")
    library.write_bytes(bytes(2000))
    project.judge("import gear", "corrupt-file")
    library.unlink()
    assert project.found("import gear") == ("unknown",)


def test_a_spec_names_the_init_function(project):
    project.good("good")
    source = "import importlib.util as u\nu.module_from_spec(u.spec_from_file_location({!r}, {!r}))"
    project.judge(source.format("a.good", f"./good{SUFFIX}"))
    project.judge(source.format("other", f"./good{SUFFIX}"), "module-init")


def test_the_interpreter_opened_after_a_failed_search(project):
    source = "import ctypes.util\nctypes.CDLL(ctypes.util.find_library('absentcodec')).codec_open"
    project.judge(source, "library-not-found")
    project.judge("import ctypes\nctypes.CDLL(None).getpid")


def test_a_variable_of_a_library(project):
    project.shop.library("libdata.so", "int level;")
    source = "import ctypes\nctypes.c_int.in_dll(ctypes.CDLL('./libdata.so'), {!r})"
    project.judge(source.format("level"))
    project.judge(source.format("depth"), "dependency-version")


def test_a_module_that_is_blocked(project):
    project.bad("bad")
    blocking = "import sys\nsys.modules['bad'] = None\n"
    project.judge(blocking + "try:\n    import bad\nexcept ImportError:\n    pass")
    assert project.found(blocking + "import bad") == ("unknown",)


@pytest.mark.parametrize(
    "opening",
    [
        "try:\n    CDLL('libbase.so', RTLD_NOLOAD)\nexcept OSError:\n    CDLL(path, RTLD_GLOBAL)",
        "CDLL(path)\nCDLL(path, RTLD_NOLOAD | RTLD_GLOBAL)",
    ],
)
def test_asking_whether_a_library_is_loaded(project, opening):
    project.shop.library("lib/libbase.so", defining("base"))
    extension(project.shop, "user", calling("base"))
    start = "from ctypes import CDLL\nfrom os import RTLD_GLOBAL, RTLD_NOLOAD\n"
    project.judge(f"{start}path = 'lib/libbase.so'\n{opening}\nimport user")


def test_the_variant_that_is_there_is_blamed(project):
    project.bad_library("libgear.so")
    source = """
        import ctypes
        def first(*names):
            for name in names:
                try:
                    return ctypes.CDLL(name)
                except OSError:
                    pass
            return ctypes.CDLL(names[0])
        first("gear-1.dll", "./libgear.so")
    """
    project.judge(source, "unresolved-symbol")


IN_SEVERAL_PLACES = """
    import ctypes, os
    found = None
    for name in ("gear.dll", "libgear.so"):
        try:
            found = ctypes.CDLL(os.path.join(os.path.dirname(__file__), name))
        except OSError:
            pass
    if found is None:
        for name in ("gear.dll", "libgear.so"):
            try:
                found = ctypes.CDLL("/nowhere/" + name)
            except OSError:
                pass
    if found is None:
        raise ImportError("no library")
"""
ONE_CALL_FOR_EACH = """
    import ctypes, os
    def load(stem):
        for suffix in (".abi3.so", ".so"):
            try:
                path = os.path.join(os.path.dirname(__file__), stem + suffix)
                if os.path.isfile(path):
                    return ctypes.CDLL(path)
            except OSError:
                pass
        raise OSError("no library")
    load("libsound")
    load("libgear")
"""


@pytest.mark.parametrize("source", [IN_SEVERAL_PLACES, ONE_CALL_FOR_EACH], ids=["places", "calls"])
@pytest.mark.parametrize("cause", ["library-not-found", "corrupt-file"])
def test_the_packages_own_file_is_blamed_among_all_that_it_tries(project, source, cause):
    project.install("gear/__init__.py", source)
    project.good_library(f"{project.site}/gear/libsound.so")
    library = project.good_library(f"{project.site}/gear/libgear.so")
    project.record("gear")
    library.write_bytes(b"") if cause == "corrupt-file" else library.unlink()
    finding, *notes = project.judge("import gear", cause).findings
    assert "libgear.so" in finding.message and "gear==1.0" in finding.fix.commands[0]
    assert not any("gear.dll" in note.message for note in notes)


def test_a_caught_failure_that_may_be_raised_again(project, top):
    source = """
        import ctypes, os, random
        def start():
            try:
                return ctypes.CDLL(os.path.dirname(__file__) + "/libgear.so")
            except OSError:
                pass
            if random.random() < 2:
                raise RuntimeError("no usable library")
        start()
    """
    project.write(f"{top}/gear/__init__.py", source)
    project.bad_library(f"{top}/gear/libgear.so")
    assert project.found("import gear") == ("unknown",)


def test_a_fallbacks_import_is_not_blamed(project, top):
    project.bad(f"{top}/gear/_ext")
    project.write(f"{top}/gear/slow.py", "import absent_backend")
    project.write(
        f"{top}/gear/__init__.py", f"try:\n    {LOAD}\nexcept ImportError:\n    from . import slow"
    )
    project.judge("import gear", "unresolved-symbol")


def importing(project, stem, name, source=""):
    start = f'if (!PyImport_ImportModule("{name}")) return 0'
    return extension(project.shop, f"{project.site}/{stem}", source, start=start)


@pytest.mark.parametrize("name", ["_cffi_backend", "PyQt6.sip"])
def test_a_known_import_of_compiled_code(project, name):
    importing(project, "lock", name)
    project.judge("import lock", "module-not-found")


def test_a_cimport_of_a_module_that_is_gone(project):
    importing(project, "lock/_a", "lock._b", 'const char mark[] = "cython_runtime";')
    gone = project.good(f"{project.site}/lock/_b")
    project.install("lock/__init__.py")
    project.record("lock")
    project.judge("import lock._a")
    gone.unlink()
    project.judge("import lock._a", "module-not-found")


def test_another_import_of_compiled_code(project):
    importing(project, "lock", "_backend")
    assert project.found("import lock") == ("unknown",)
    project.install("_backend.py")
    project.judge("import lock")


@pytest.mark.parametrize("hook", ["extra.pth", "sitecustomize.py"])
def test_a_path_edit_at_start_up(project, hook):
    extra = project.write("extra/addon.py", "").parent
    project.install(hook, f"import sys; sys.path.insert(0, {str(extra)!r})")
    project.judge("import addon")
    project.judge("import absent", "module-not-found")


def test_a_start_up_line_that_fails_is_passed_over(project):
    project.install("broken.pth", "import absent_hook")
    project.judge("import json")


def test_an_empty_entry_in_pythonpath(project, monkeypatch):
    project.good("nms")
    monkeypatch.setenv("PYTHONPATH", os.pathsep + "third")
    project.write("tools/train.py", "import nms")
    assert not project.really("tools/train.py").returncode
    assert project.check("tools/train.py").results[0].verdict == "loads"


FINDER = """
import importlib.util, os, sys
class Finder:
    def find_spec(self, name, path, target=None):
        found = os.path.join(os.path.dirname(__file__), name.rpartition(".")[2] + ".one{}")
        if os.path.exists(found):
            return importlib.util.spec_from_file_location(name, found)
sys.meta_path.append(Finder())
""".format(SUFFIX)  # noqa: UP032 - the text has braces of its own


def test_a_package_whose_own_finder_picks_the_module(project):
    project.install("mpi/__init__.py", FINDER)
    extension(project.shop, f"{project.site}/mpi/MPI", suffix=f".one{SUFFIX}")
    extension(project.shop, f"{project.site}/mpi/MPI", calling("other"), suffix=f".two{SUFFIX}")
    project.record("mpi")
    assert project.found("from mpi import MPI") == ("unknown",)
    assert not project.really("main.py").returncode
    assert not symcheck.check_environment(python=project.env.python).findings


def test_a_finder_of_the_programs_own(project):
    extension(project.shop, "fast", suffix=f".one{SUFFIX}")
    assert project.found(f"{FINDER}import fast") == ("unknown",)
    assert not project.really("main.py").returncode


@pytest.mark.parametrize("lazily", ["lazy import gpu", "__lazy_modules__ = ['gpu']\nimport gpu"])
def test_a_lazy_import_loads_at_its_first_use(project, lazily):
    project.bad("gpu")

    def verdict(source):
        project.write("main.py", dedent(source))
        report = symcheck.check("main.py", python_version="3.15")
        return report.results[0].verdict

    project.shop.run("mv", f"gpu{SUFFIX}", "gpu.so")
    assert (verdict(lazily), verdict(f"{lazily}\ngpu.run()")) == ("loads", "fails")


def test_a_coding_line_with_a_letter_in_that_coding(project):
    project.shop.root.joinpath("main.py").write_bytes(b"# coding: latin-1 caf\xe9\nimport os\n")
    assert not project.really("main.py").returncode
    assert project.check().results[0].verdict == "loads"


def test_python_2_does_not_decode_comments(project):
    project.shop.root.joinpath("main.py").write_bytes(b"# coding: utf-8\n# \xd6\xd0\nimport os\n")
    assert symcheck.check("main.py", other_python("2.7")).results[0].verdict == "loads"


def test_an_import_in_a_decorators_wrapper(project):
    source = """
        import functools
        def fast(function):
            @functools.wraps(function)
            def wrapper(*arguments):
                import bad
                return function(*arguments)
            return wrapper
        @fast
        def main(): pass
    """
    project.bad("bad")
    project.judge(source)
    project.judge(dedent(source) + "main()", "unresolved-symbol")


@pytest.mark.parametrize(
    "manager",
    [
        "unittest.TestCase().assertRaises(ImportError)",
        "unittest.mock.patch.dict(sys.modules, {'absent': unittest.mock.Mock()})",
        "unittest.mock.patch.dict('sys.modules', {'absent': sys})",
    ],
)
def test_an_import_that_a_test_expects_to_fail_or_replaces(project, manager):
    project.judge(f"import sys, unittest.mock\nwith {manager}:\n    import absent")


def test_a_script_whose_suffix_is_in_capitals(project):
    project.judge("import json", script="MAIN.PY")


@pytest.mark.parametrize(
    ("condition", "verdict"), [("'sphinx' not in sys.argv[0]", "fails"), ("os.getpid()", "unknown")]
)
def test_a_search_that_ends_in_the_packages_own_error(project, condition, verdict):
    source = f"""
        import ctypes, os, sys
        def find():
            try:
                return ctypes.CDLL("libabsent.so")
            except OSError:
                pass
            raise OSError("no library")
        if {condition}:
            find()
    """
    project.install("gear/__init__.py", source)
    assert project.found("import gear")[0] == verdict


@pytest.mark.parametrize("line", ["from .helper import a", "import pkg.beyond"])
def test_a_relative_import_that_leaves_its_package_is_not_said_to_load(project, line):
    project.write("helper.py", "a = 1"), project.write("pkg/beyond.py", "from ..helper import a")
    verdict, *_ = project.found(line)
    assert "relative import" in project.really("main.py").stderr
    assert verdict != "loads"


def test_a_choice_by_a_module_that_cannot_have_been_imported(project):
    chooser = "import sys\nif 'absent' in sys.modules:\n    pass\nelse:\n    import binding"
    project.install("chooser.py", chooser)
    project.judge("import chooser", "module-not-found")
    project.install("absent.py")  # now any code that is not followed may import it
    assert project.found("import chooser")[0] != "fails"


def test_one_packages_many_failures_do_not_hide_anothers(project):
    for number in range(14):
        extension(project.shop, f"{project.site}/many/m{number}", calling(f"absent{number}"))
    project.install("many/__init__.py", "\n".join(f"from . import m{n}" for n in range(14)))
    project.install("other/__init__.py", "import ctypes\nctypes.CDLL('libother.so.1')")
    project.write("main.py", "import many, other")
    assert "library-not-found" in [finding.cause for finding in project.check().findings]


def test_a_stray_file_is_blamed_once(project):
    for name in ("__init__", "a", "b"):
        project.install(f"core/{name}.py")
    project.write("core.py", "")
    project.judge("import core.a\nimport core.b", "module-shadowed")
