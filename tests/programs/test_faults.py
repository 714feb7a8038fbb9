"""The faults that only a whole program has, and their fixes."""

import os
import shutil

import pytest

import symcheck
from tests.causes.support import calling, defining, paste
from tests.programs.support import SUFFIX, extension, lend

ORIGIN = "-Wl,-rpath,$ORIGIN"


def two_copies(project):
    for package, functions in (("early", ["a"]), ("late", ["a", "b"])):
        folder = f"{project.site}/{package}"
        flag = "-Wl,-soname,libtwice.so.1"
        library = project.shop.library(f"{folder}/libtwice.so.1", defining(*functions), flag)
        extension(project.shop, f"{folder}/_m", calling(functions[-1]), library, ORIGIN)
        project.install(f"{package}/__init__.py", "from . import _m")


def test_a_fix_is_proven_in_the_programs_order(project):
    two_copies(project)
    (finding,) = project.judge("import early\nimport late", "library-shadowed").findings
    assert finding.confidence == "proven"
    assert finding.fix.summary.startswith("import `late` before `early`")
    project.judge("import late\nimport early")


def test_an_order_that_breaks_a_later_import_is_no_fix(project):
    two_copies(project)
    folder = f"{project.site}/early"
    library = project.shop.library(
        f"{folder}/libtwice.so.1", defining("a", "c"), "-Wl,-soname,libtwice.so.1"
    )
    extension(project.shop, f"{folder}/_m", calling("c"), library, ORIGIN)
    (finding,) = project.judge("import early\nimport late", "dependency-version").findings
    assert finding.confidence != "proven"
    assert project.really("-c", "import late, early").returncode


def test_global_flags_serve_a_later_import(project):
    extension(project.shop, "base", defining("shared_thing"))
    extension(project.shop, "user", calling("shared_thing"))
    flags = "import os, sys\nsys.setdlopenflags(sys.getdlopenflags() | os.RTLD_GLOBAL)\n"
    project.judge(f"{flags}import base, user")
    project.write("main.py", "import base, user")
    assert project.really("main.py").returncode and not project.check().ok


def test_a_library_that_ctypes_opens_first_serves_a_module(project):
    library = project.good_library("private/libhelp.so.1", "-Wl,-soname,libhelp.so.1")
    extension(project.shop, "user", calling("first"), library)
    project.judge("import ctypes\nctypes.CDLL('private/libhelp.so.1')\nimport user")
    project.judge("import user", "library-unreachable")


def test_the_loader_does_not_hear_of_a_variable_that_the_script_sets(project, monkeypatch):
    project.good_library("private/libhelp.so.1")
    source = (
        "import ctypes, os\nos.environ['LD_LIBRARY_PATH'] = 'private'\nctypes.CDLL('libhelp.so.1')"
    )
    (finding,) = project.judge(source, "library-unreachable").findings
    assert finding.confidence == "proven"
    paste(finding.fix.commands, monkeypatch)
    project.judge(source)


@pytest.mark.parametrize("name", ["libnone.so.3", "./build/libnone.so"])
def test_a_library_that_is_nowhere(project, name):
    result = project.judge(f"import ctypes\nctypes.CDLL({name!r})", "library-not-found")
    assert result.loader_error in project.really("main.py").stderr


def test_find_library(project, monkeypatch):
    source = """
        import ctypes, ctypes.util
        name = ctypes.util.find_library({!r})
        if name is None:
            raise ImportError("install it")
        ctypes.CDLL(name).{}
    """
    project.judge(source.format("m", "cos"))
    project.judge(source.format("m", "no_such_cosine"), "dependency-version")
    project.judge(source.format("absent9", "first"), "library-not-found")
    project.good_library("private/libabsent9.so", "-Wl,-soname,libabsent9.so")
    (finding,) = project.judge(source.format("absent9", "first"), "library-unreachable").findings
    paste(finding.fix.commands, monkeypatch)
    project.judge(source.format("absent9", "first"))


@pytest.mark.parametrize(
    ("source", "compiler", "cause"),
    [
        (defining("other"), "gcc", "dependency-version"),
        (defining("wanted"), "g++", "extern-c"),
        (f'__attribute__((visibility("hidden"))) {defining("wanted")}', "gcc", "not-exported"),
    ],
)
def test_a_function_that_ctypes_asks_for(project, source, compiler, cause):
    project.shop.library("libgate.so", source, compiler=compiler)
    result = project.judge(
        "import ctypes\nctypes.CDLL('./libgate.so').wanted.restype = None", cause
    )
    assert result.loader_error in project.really("main.py").stderr
    assert [symbol.name for symbol in result.findings[0].symbols] == ["wanted"]


def test_a_newer_copy_has_the_function(project, monkeypatch):
    project.shop.library("old/libgate.so.2", defining("first"))
    project.good_library("new/libgate.so.2")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{os.getcwd()}/old:{os.getcwd()}/new")
    source = "import ctypes\nctypes.CDLL('libgate.so.2').second()"
    (finding,) = project.judge(source, "library-shadowed").findings
    assert finding.confidence == "proven"
    paste(finding.fix.commands, monkeypatch)
    project.judge(source)


def test_cffi_looks_up_functions_and_not_constants(project):
    lend(project, "cffi", "_cffi_backend", "pycparser")
    project.good_library("libgate.so")
    start = "import cffi\nffi = cffi.FFI()\nffi.cdef('#define N 1\\nint first(); int third();')\n"
    project.judge(f"{start}lib = ffi.dlopen('./libgate.so')\nlib.N, lib.first()")
    project.judge(f"{start}ffi.dlopen('./libgate.so').third()", "dependency-version")


def test_a_ctypes_package_does_not_pass_for_having_no_compiled_files(project):
    project.install("gate/__init__.py", "import ctypes\nlib = ctypes.CDLL('libgate9.so.2')")
    assert project.really("-c", "import gate").returncode
    (result,) = project.check("gate").results
    assert (result.verdict, result.findings[0].cause) == ("fails", "library-not-found")


@pytest.mark.parametrize("statement", ["from . import _C", "import det._C", "from ._C import *"])
def test_a_module_that_was_never_built(project, statement):
    project.install("det/__init__.py", statement)
    project.judge("import det", "module-not-found")
    project.good(f"{project.site}/det/_C")
    project.judge("import det")


def test_a_module_that_has_been_deleted_from_a_package_that_makes_names(project):
    project.install("det/__init__.py", "globals().update({})\nfrom . import core")
    project.env.register("det", "1.0", [project.env.site / f"det/core{SUFFIX}"])
    (finding,) = project.judge("import det", "module-not-found").findings
    assert "det==1.0" in finding.fix.commands[0]


def test_a_module_that_is_left_in_the_build_folder(project, monkeypatch):
    project.write("det/__init__.py", "from . import _C")
    project.good("build/lib.linux/det/_C")
    (finding,) = project.judge("import det", "module-not-found").findings
    paste(finding.fix.commands, monkeypatch)
    project.judge("import det")


def test_a_package_may_supply_modules_by_its_own_means(project):
    project.install(
        "alias/__init__.py", "import json, sys\nsys.modules.update({__name__ + '.j': json})"
    )
    project.judge("import alias.j")


def test_a_checkout_hides_the_installed_copy(project, monkeypatch):
    project.good(f"{project.site}/det/_C")
    project.install("det/__init__.py", "from det import _C")
    project.write("det/__init__.py", "from det import _C")
    (finding,) = project.judge("import det", "module-shadowed").findings
    assert [f.cause for f in project.check("det").findings] == ["module-shadowed"]
    log = project.really("main.py").stderr
    assert symcheck.explain(log, python=project.env.python).findings == [finding]
    assert finding.fix.alternatives[0].commands == ("export PYTHONSAFEPATH=1",)
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    project.judge("import det")


@pytest.mark.parametrize("use", ["from fast import run", "import fast\nfast.run", "import fast._C"])
def test_a_stray_file_hides_a_package(project, use):
    project.good(f"{project.site}/fast/_C")
    project.install("fast/__init__.py", "run = 1")
    project.judge(use)
    project.write("fast.py", "print('my own')")
    project.judge(use, "module-shadowed")


@pytest.mark.parametrize(
    ("suffix", "cause"),
    [
        (".cpython-38-x86_64-linux-gnu.so", "python-abi"),
        (".cp311-win_amd64.pyd", "wrong-architecture"),
    ],
)
def test_a_module_that_this_python_does_not_see(project, suffix, cause):
    built = extension(project.shop, f"{project.site}/mesh/_core", suffix=suffix)
    if cause == "wrong-architecture":
        built.write_bytes(b"MZ" + bytes(200))
    project.install("mesh/__init__.py", "from mesh._core import *")
    project.judge("import mesh", cause)
    assert [f.cause for f in project.check("mesh").findings] == [cause]
    log = project.really("-c", "import mesh").stderr
    assert [f.cause for f in symcheck.explain(log, python=project.env.python).findings] == [cause]


def test_an_init_function_that_is_hidden_in_a_stripped_file(project):
    script = project.shop.write("hide.map", "{ local: *; };")
    flags = (f"-Wl,--version-script={script}", "-s")
    built = extension(project.shop, f"{project.site}/quiet/_q", "", *flags)
    project.install("quiet/__init__.py", "")
    assert project.check(built).findings == []  # it may be a plain library
    result = project.judge("import quiet._q", "module-init")
    assert result.loader_error in project.really("main.py").stderr
    project.judge("try:\n    import quiet._q\nexcept ImportError:\n    pass")
    project.judge(f"import ctypes\nctypes.CDLL({str(built)!r})")
    project.install("quiet/__init__.py", "from . import _q")
    assert [f.cause for f in project.check(built).findings] == ["module-init"]


def test_what_a_compiled_module_imports_is_not_passed_in_silence(project):
    project.bad(f"{project.site}/deep/_inner")
    start = '__attribute__((constructor)) static void go() {PyImport_ImportModule("deep._inner");}'
    extension(project.shop, f"{project.site}/deep/_outer", start)
    project.install("deep/__init__.py", "from . import _outer")
    project.write("main.py", "import deep")
    assert project.really("main.py").returncode
    (result,) = project.check().results
    assert (result.verdict, result.findings[0].cause) == ("unknown", "unresolved-symbol")
    assert not project.check("deep").ok


def test_a_packages_other_files_are_still_checked(project):
    project.good(f"{project.site}/two/_used"), project.bad(f"{project.site}/two/_spare")
    project.install("two/__init__.py", "from . import _used")
    project.judge("import two")
    verdicts = {os.path.basename(r.path)[:5]: r.verdict for r in project.check("two").results}
    assert verdicts == {"_used": "loads", "_spar": "fails"}


def test_the_builds_of_one_library_for_other_machines(project):
    absent = project.good_library("gone/libcodec.so.9", "-Wl,-soname,libcodec.so.9")
    for number in (4, 6, 7):
        project.shop.library(f"{project.site}/vid/libvid{number}.so", calling("first"), absent)
    shutil.rmtree("gone")
    project.good_library(f"{project.site}/vid/libvid5.so")
    source = """
        import ctypes, pathlib
        def load():
            for number in (7, 6, 5, 4):
                try:
                    return ctypes.CDLL(pathlib.Path(__file__).parent / f"libvid{number}.so")
                except Exception:
                    continue
            raise RuntimeError("no variant loads")
        lib = load()
    """
    project.install("vid/__init__.py", source)
    assert not project.really("-c", "import vid").returncode
    assert [f.severity for f in project.check("vid").findings] == ["note"]
    (project.env.site / "vid/libvid5.so").unlink()
    assert project.really("-c", "import vid").returncode
    assert [f.severity for f in project.check("vid").findings] == ["error"]


TORCH = """
    import ctypes, types
    loaded = []
    def register_fake(name):
        if not loaded:
            raise RuntimeError(f"operator {name} does not exist")
        return lambda function: function
    ops = types.SimpleNamespace(load_library=lambda path: loaded.append(ctypes.CDLL(path)))
    library = types.SimpleNamespace(register_fake=register_fake)
"""
ADD_ON = """
    import os, torch
    try:
        torch.ops.load_library(os.path.join(os.path.dirname(__file__), "_C.so"))
    except OSError:
        pass
"""


def test_a_library_of_operators_whose_failure_is_hidden(project):
    project.install("torch/__init__.py", TORCH)
    project.bad_library(f"{project.site}/vision/_C.so")
    project.install("vision/__init__.py", ADD_ON)
    project.write("main.py", "import vision")
    assert not project.really("main.py").returncode
    assert [f.severity for f in project.check().findings] == ["warning"]
    assert [f.severity for f in project.check("vision").findings] == ["error"]
    fake = '\n    @torch.library.register_fake("vision::nms")\n    def nms(): pass\n'
    project.install("vision/__init__.py", ADD_ON + fake)
    project.judge("import vision", "unresolved-symbol")
    log = project.really("-c", "import vision").stderr
    assert symcheck.explain(log, python=project.env.python).findings[0].cause == "unresolved-symbol"


def test_a_frameworks_own_preloads_are_read_from_its_source(project):
    runtime = project.good_library(f"{project.site}/sdk/lib/libhip9.so", "-Wl,-soname,libhip9.so")
    extension(project.shop, f"{project.site}/torch/_C", calling("first"), runtime)
    project.install(
        "torch/__init__.py",
        "try:\n    from . import _rocm_init\nexcept ImportError:\n    pass\n"
        "else:\n    _rocm_init.initialize()\nfrom torch._C import *",
    )
    project.install(
        "torch/_rocm_init.py", "def initialize():\n    import sdk\n    sdk.start(['hip9'])"
    )
    project.install(
        "sdk/__init__.py",
        "import ctypes, pathlib\ndef start(names):\n    for name in names:\n"
        "        ctypes.CDLL(str(pathlib.Path(__file__).parent / 'lib' / f'lib{name}.so'))",
    )
    user = extension(project.shop, "user", calling("second"), runtime)
    project.judge("import torch, user")
    assert project.check(user, after="torch").results[0].verdict == "loads"
    (project.env.site / "torch/_rocm_init.py").unlink()
    assert project.really("main.py").returncode and not project.check(user, after="torch").ok


@pytest.mark.parametrize(
    ("start", "verdict"),
    [("*(volatile int *)0 = 1", "crashes"), ('PyErr_SetString(PyExc_OSError, "no")', "fails")],
)
@pytest.mark.parametrize("target", ["main.py", "pkg", "file"])
def test_verify_fails_whenever_the_real_load_does(project, cli, start, verdict, target):
    source = f"__attribute__((constructor)) static void go(void) {{ {start}; }}"
    built = extension(project.shop, f"{project.site}/pkg/_m", source)
    project.install("pkg/__init__.py", "from . import _m")
    project.write("main.py", "import pkg\nopen('mark', 'w')")
    target = str(built) if target == "file" else target
    assert cli(target, "--python", project.env.python)[0] == 0
    assert cli(target, "--python", project.env.python, "--verify")[0] == 1
    (result,) = project.check(target, verify=True).results
    assert (result.verdict, result.findings[0].severity) == (verdict, "error")
    assert project.check(target, verify=True, ignore=result.findings[0].cause).ok
    assert not os.path.exists("mark")


def test_verify_leaves_an_excused_failure_a_note(project):
    project.bad(f"{project.site}/pkg/_fast")
    project.install(
        "pkg/__init__.py", "try:\n    from . import _fast\nexcept ImportError:\n    pass"
    )
    report = project.check("pkg", verify=True)
    assert [f.severity for f in report.findings] == ["note"]
    assert report.results[0].verified.verdict == "fails"


def test_a_log_of_another_failure_is_not_blamed_on_what_is_here(project):
    project.bad("bad")
    project.write("main.py", "import bad")
    log = project.really("main.py").stderr.replace("nowhere_at_all", "cblas_dgemm")
    log = log.replace(f"{os.getcwd()}/bad", "/gone/bad")
    (result,) = symcheck.explain(log, python=project.env.python).results
    assert result.path.startswith("/gone/bad")


def test_a_script_that_starts_itself_anew_with_a_variable(project):
    project.good_library("private/libhelp.so.1")
    source = """
        import ctypes, os, sys
        if "LD_LIBRARY_PATH" not in os.environ:
            os.environ["LD_LIBRARY_PATH"] = os.path.abspath({!r})
            os.execv(sys.executable, [sys.executable, *sys.argv])
        ctypes.CDLL("libhelp.so.1")
    """
    project.judge(source.format("private"))
    project.judge(source.format("elsewhere"), "library-unreachable")
