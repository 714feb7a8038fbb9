"""Causes and fixes for Windows' files and wheels, each beside a sound look-alike."""

import json
import sys

import pytest

import symcheck
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.platforms.windows.system import WindowsSystem
from tests.cli.running import run
from tests.systems.pe_writer import X86, Dll, module
from tests.wheels.building import found, pack

PLATFORM = "win_amd64"
EXT = "demo/_ext.cp311-win_amd64.pyd"
PYTHON = {"python311.dll": ["PyList_New"], "KERNEL32.dll": ["GetLastError"]}
THIS_PYTHON = {f"python3{sys.version_info.minor}.dll": ["PyList_New"]}  # where no tag names one
USER = module("_ext", PYTHON | {"Helper.dll": ["help"]})
HELPER = Dll(exports=["help"])
ADDING = """import os
if hasattr(os, "add_dll_directory"):
    os.add_dll_directory(os.path.join(os.path.dirname(__file__), os.pardir, "demo.libs"))
"""


def wheel(shop, files, source="", tags=f"cp311-cp311-{PLATFORM}", **options):
    members = {name: dll.encode() for name, dll in files.items()}
    return pack(
        shop, {"demo/__init__.py": f"{source}\nfrom . import _ext", **members}, tags=tags, **options
    )


def check(shop, *arguments, **options):
    return symcheck.check(wheel(shop, *arguments, **options))


def test_a_sound_wheel_loads_and_says_what_is_assumed(shop):
    report = check(shop, {EXT: USER, "demo/HELPER.DLL": HELPER})
    assert (found(report), {result.verdict for result in report.results}) == ([], {"loads"})
    assert "kernel32.dll" in " ".join(line for result in report.results for line in result.assumes)


def test_a_library_that_is_not_shipped(shop):
    report = check(shop, {EXT: USER})
    assert found(report) == [("error", "library-not-found")]
    assert "The specified module could not be found" in report.results[0].loader_error


def test_a_folder_is_searched_only_once_it_is_added(shop):
    files = {EXT: USER, "demo.libs/helper.dll": HELPER}
    report = check(shop, files)
    assert found(report) == [("error", "library-unreachable")] and "add_dll_directory" in str(
        report
    )
    assert found(check(shop, files, ADDING)) == []


def test_a_folder_that_a_pth_file_adds(shop):
    adding = (
        "import os\nos.add_dll_directory(os.path.join(os.path.dirname(__file__), '..', 'dlls'))"
    )
    members = {"_ext.pyd": USER.encode(), "win/dlls/helper.dll": HELPER.encode()}
    members |= {"win/lib/start.py": adding, "demo.pth": "win\\lib\nimport start"}
    assert found(symcheck.check(pack(shop, members, tags=f"cp311-cp311-{PLATFORM}"))) == []


def test_a_folder_that_a_context_manager_adds(shop):
    source = """import importlib, inspect, os
class Folders:
    def __enter__(self):
        self.added = os.add_dll_directory(os.path.join(os.path.dirname(__file__), "dlls"))
    def __exit__(self, *error):
        self.added.close()
def prepare():
    with Folders():
        importlib.import_module("._ext", inspect.currentframe().f_back.f_locals["__name__"])
prepare()"""
    assert found(check(shop, {EXT: USER, "demo/dlls/helper.dll": HELPER}, source)) == []


@pytest.mark.parametrize(
    ("wanted", "is_ok"), [("help", True), ("Help", False), (1, True), (2, False)]
)
def test_an_import_by_name_or_ordinal(shop, wanted, is_ok):
    user = module("_ext", {"helper.dll": [wanted]})
    assert check(shop, {EXT: user, "demo/helper.dll": HELPER}).ok == is_ok


@pytest.mark.parametrize(("wanted", "is_ok"), [("help", True), ("gone", False), ("own_one", True)])
def test_a_forwarder_counts_only_if_it_is_imported(shop, wanted, is_ok):
    front = Dll(exports=["help=back.help", "gone=absent.gone", "own_one"])
    user = module("_ext", {"front.dll": [wanted]})
    assert check(shop, {EXT: user, "demo/front.dll": front, "demo/back.dll": HELPER}).ok == is_ok


def test_a_delayed_library_and_an_api_set_stop_nothing(shop):
    user = module(
        "_ext", {"api-ms-win-crt-heap-l1-1-0.dll": ["malloc"]}, delayed={"late.dll": ["help"]}
    )
    assert check(shop, {EXT: user}).ok


def test_a_visual_cxx_name_is_demangled(shop):
    user = module("_ext", {"helper.dll": ["?open@Reader@audio@@QEAAXH_N@Z"]})
    report = check(
        shop, {EXT: user, "demo/helper.dll": Dll(exports=["?open@Reader@audio@@QEAAXH@Z"])}
    )
    assert found(report) == [("error", "signature-mismatch")]
    assert "audio::Reader::open(int, bool)" in str(report)


def test_a_library_for_another_processor(shop):
    report = check(shop, {EXT: USER, "demo/helper.dll": Dll(exports=["help"], machine=X86)})
    assert ("error", "wrong-architecture") in found(report)


@pytest.mark.parametrize(
    ("core", "expected"), [("python3.dll", []), ("python39.dll", [("error", "abi3-violation")])]
)
def test_the_stable_abi_has_a_library_of_its_own(shop, core, expected):
    files = {"demo/_ext.pyd": module("_ext", {core: ["PyList_New"]})}
    assert found(check(shop, files, tags=f"cp39-abi3-{PLATFORM}")) == expected


def test_the_library_of_another_python(shop):
    report = check(shop, {EXT: module("_ext", {"python310.dll": ["PyList_New"]})})
    assert found(report) == [("error", "python-abi")]


def test_a_module_without_its_entry(shop):
    assert ("error", "module-init") in found(check(shop, {EXT: module("other", PYTHON)}))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vcruntime140.dll", []),
        ("MSVCP140.dll", [("note", "msvc-runtime")]),
        ("msvcp140d.dll", [("error", "library-not-found")]),
    ],
)
def test_the_visual_cxx_runtime(shop, name, expected):
    assert found(check(shop, {EXT: module("_ext", {name: ["memcpy"]})})) == expected


def test_a_loaded_name_wins(shop):
    module("old", {"helper.dll": ["older"]}).write(shop.root / "a/old.pyd")
    Dll(exports=["older"]).write(shop.root / "a/helper.dll")
    module("new", {"helper.dll": ["newer"]}).write(shop.root / "b/new.pyd")
    Dll(exports=["older", "newer"]).write(shop.root / "b/helper.dll")
    shop.write("a/__init__.py", "from . import old")
    shop.write("b/__init__.py", "from . import new")
    assert symcheck.check(shop.write("main.py", "import b, a"), platform=PLATFORM).ok
    report = symcheck.check(shop.write("main.py", "import a, b"), platform=PLATFORM)
    assert found(report) == [("error", "library-shadowed")]


def test_another_wheel_supplies_the_library(shop):
    adding = "import os\nos.add_dll_directory(os.path.dirname(__file__))"
    members = {"helper/__init__.py": adding, "helper/helper.dll": HELPER.encode()}
    other = pack(shop, members, name="helper", tags=f"py3-none-{PLATFORM}")
    for source, is_ok in (("import helper", True), ("", False)):
        ours = wheel(shop, {EXT: USER}, source, requires=["helper"])
        assert symcheck.check(ours, with_wheels=other).ok == is_ok


def test_a_bare_file_points_to_the_platform(shop):
    done = run(module("ext", THIS_PYTHON).write(shop.root / "ext.pyd"))
    assert (
        done.returncode == 1 and "wrong-architecture" in done.stdout and "--platform" in done.stdout
    )
    assert run("ext.pyd", "--platform", PLATFORM).returncode == 0


def test_show_graph_and_since(shop):
    files = {EXT: USER, "demo/helper.dll": HELPER}
    old = wheel(shop, files | {"demo/_more.pyd": module("_more")})
    assert "helper.dll" in run("show", old, python=None).stdout
    assert found(symcheck.check(wheel(shop, files, version="2.0"), since=old)) == [
        ("warning", "regression")
    ]
    HELPER.write(shop.root / "helper.dll")
    assert (
        "helper.dll"
        in run("graph", USER.write(shop.root / "_ext.pyd"), "--platform", PLATFORM).stdout
    )


def test_repair_refuses_what_it_cannot_patch(shop):
    done = run("repair", wheel(shop, {EXT: USER, "demo.libs/helper.dll": HELPER}), "-o", "out/")
    assert done.returncode == 1 and "add_dll_directory" in done.stdout + done.stderr
    assert not (shop.root / "out").exists()


def test_a_function_that_is_exported_with_a_cxx_name(shop):
    report = check(shop, {EXT: USER, "demo/helper.dll": Dll(exports=["?help@@YAXXZ"])})
    assert found(report) == [("error", "extern-c")]


def test_a_package_that_opens_its_libraries_through_kernel32(shop):
    source = """import ctypes, os
if os.name == "nt":
    here = os.path.dirname(__file__)
    has_extra = os.path.exists(os.path.join(here, "extra.dll"))
    kernel32, path = ctypes.WinDLL("kernel32.dll"), os.path.join(here, "core.dll")
    if kernel32.LoadLibraryExW(path, None, 0x1100) is None:
        os.environ["PATH"] = input()
        if kernel32.LoadLibraryW(path) is None:
            raise OSError("no core")
"""
    core = Dll({"helper.dll": ["help"], "absent.dll": ["help"]})
    report = check(shop, {EXT: USER, "demo/core.dll": core, "demo/helper.dll": HELPER}, source)
    assert found(report) == [("error", "library-not-found")] and "absent.dll" in str(report)


LIB = "import os\nlib = os.path.join(os.path.dirname(__file__), 'Lib')\n"


@pytest.mark.parametrize(
    ("source", "is_ok"),
    [
        ("os.add_dll_directory(lib)", True),
        ("added = os.add_dll_directory(lib)\nadded.close()", False),
        ("with os.add_dll_directory(lib):\n    pass", False),
        ("with os.add_dll_directory(lib):\n    from . import _ext", True),
    ],
)
def test_a_folder_is_searched_until_it_is_closed_whatever_its_case(shop, source, is_ok):
    assert check(shop, {EXT: USER, "demo/lib/helper.dll": HELPER}, LIB + source).ok == is_ok


@pytest.mark.parametrize("folder", ["demo/lib", "demo.libs"])
def test_the_fix_for_a_folder_works_when_pasted(shop, folder):
    files = {EXT: USER, f"{folder}/helper.dll": HELPER}
    (line,) = check(shop, files).findings[0].fix.commands
    assert "__file__" in line and found(check(shop, files, line)) == []


@pytest.mark.parametrize("exports", [[], ["?PyInit__ext@@YAPEAU_object@@XZ"]])
def test_an_entry_that_is_not_exported_or_has_cxx_linkage(shop, exports):
    built = Dll({"python311.dll": ["PyModuleDef_Init"]}, exports)
    assert ("error", "module-init") in found(check(shop, {EXT: built}))


@pytest.mark.parametrize(
    ("requirement", "is_ok"),
    [("sympy", False), ("obscure", False), ("demo-qt", True), ("helper", True)],
)
def test_which_absent_requirement_may_bring_a_library(shop, requirement, is_ok):
    source = f"import {requirement.replace('-', '_')}"
    assert check(shop, {EXT: USER}, source, requires=[requirement]).ok == is_ok


def test_a_wheel_for_pypy_is_not_judged(shop):
    files = {
        "demo/_ext.pypy311-pp73-win_amd64.pyd": module(
            "_ext", {"libpypy3.11-c.dll": ["PyPyList_New"]}
        )
    }
    report = check(shop, files, tags=f"pp311-pypy311_pp73-{PLATFORM}")
    assert (report.results[-1].verdict, found(report)) == ("unknown", [("note", "wheel-tag")])


@pytest.mark.parametrize("suffix", [".PYD", ".Pyd", ".CP311-WIN_AMD64.PYD"])
def test_the_case_of_a_suffix_does_not_count(shop, suffix):
    assert found(check(shop, {f"demo/_ext{suffix}": module("_ext", PYTHON)})) == []
    assert found(check(shop, {f"demo/_ext{suffix}": module("other", PYTHON)})) == [
        ("error", "module-init")
    ]
    suffix = suffix.replace("311", f"3{sys.version_info.minor}")
    module("ext", THIS_PYTHON).write(shop.root / f"ext{suffix}")
    assert symcheck.check(shop.write("main.py", "import ext"), platform=PLATFORM).ok


@pytest.mark.parametrize("name", ["_EXT.pyd", "_ext.CP310-win_amd64.PYD"])
def test_the_case_of_a_modules_name_counts_and_so_does_its_version(shop, name):
    assert not check(shop, {f"demo/{name}": module("_ext", PYTHON)}).ok


@pytest.mark.parametrize(
    ("core", "name", "abi", "expected"),
    [
        ("python3.dll", "PyErr_SetFromWindowsErr", "cp311", []),
        ("python311.dll", "PyFrame_GetBack", "cp311", []),
        ("python3.dll", "PyFrame_GetBack", "cp311", [("error", "python-abi")]),
        ("python3.dll", "PyFrame_GetBack", "abi3", [("error", "abi3-violation")]),
    ],
)
def test_python3_dll_has_only_the_stable_abi(shop, core, name, abi, expected):
    files = {"demo/_ext.pyd": module("_ext", {core: [name]})}
    report = check(shop, files, tags=f"cp311-{abi}-{PLATFORM}")
    assert (found(report), report.results[0].verdict) == (
        expected,
        "fails" if expected else "loads",
    )
    assert ("stable ABI" in str(report)) == bool(expected)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("os.add_dll_directory('lib')", "[WinError 87]"),
        ("os.add_dll_directory(lib + 'rary')", "[WinError 2]"),
        ("os.add_dll_directory(lib)", None),
        ("os.add_dll_directory(r'C:\\CUDA\\bin')", None),  # that machine cannot be seen from here
        ("try:\n    os.add_dll_directory(lib + 'rary')\nexcept FileNotFoundError:\n    pass", None),
        ("import ctypes\nctypes.windll.kernel32.AddDllDirectory('lib')", None),
    ],
)
def test_an_added_folder_has_to_be_absolute_and_to_exist(shop, source, error):
    HELPER.write(shop.root / "lib/helper.dll")
    report = symcheck.check(shop.write("main.py", LIB + source), platform=PLATFORM)
    assert found(report) == ([("error", "library-not-found")] if error else [])
    assert not error or report.results[0].loader_error.startswith(error)
    files = {EXT: module("_ext", PYTHON), "demo/lib/helper.dll": HELPER}
    assert len(found(check(shop, files, LIB + source))) == bool(error)


def test_a_requirement_may_bring_the_added_folder(shop):
    source = LIB + "os.add_dll_directory(lib)"
    assert check(shop, {EXT: module("_ext", PYTHON)}, source, requires=["demo-qt"]).ok


@pytest.mark.parametrize(("flags", "is_ok"), [(0, False), (8, True)])
@pytest.mark.parametrize(
    "call",
    [
        "ctypes.CDLL(path, winmode={})",
        "if not ctypes.windll.kernel32.LoadLibraryExW(path, None, {}):\n    raise OSError",
    ],
)
def test_the_altered_search_has_the_files_folder_and_the_variable(shop, call, flags, is_ok):
    Dll({"helper.dll": ["help"], "far.dll": ["help"]}).write(shop.root / "lib/core.dll")
    HELPER.write(shop.root / "lib/helper.dll")
    HELPER.write(shop.root / "away/far.dll")
    start = f"os.environ['PATH'] = '{shop.root}/away'\npath = '{shop.root}/lib/core.dll'\n"
    script = shop.write("main.py", f"import ctypes, os\n{start}{call.format(flags)}")
    assert symcheck.check(script, platform=PLATFORM).ok == is_ok


@pytest.mark.parametrize(
    ("core", "verdict"), [("python37.dll", "fails"), ("python38.dll", "loads")]
)
def test_an_import_looks_beside_python_only_from_3_8(shop, core, verdict):
    program = Dll({core: ["Py_Main"]}).write(shop.root / "home/python.exe")
    Dll(exports=["Py_Main"]).write(shop.root / "home" / core)
    HELPER.write(shop.root / "home/helper.dll")
    user = module("ext", {"helper.dll": ["help"]}).write(shop.root / "pkg/ext.pyd")
    with open_session(Options(platform=PLATFORM)) as session:
        target = session.target
        system = WindowsSystem(target.system.processor)
        loader = target.platform.loader(target.tree, target.reader, system)
        assert loader.open(loader.start(str(program), {}), str(user)).verdict == verdict


MUTEX = {"msvcp140.dll": ["_Mtx_lock"]}


def with_imports(shop, imports, linker=(14, 42), **options):
    return wheel(shop, {EXT: module("_ext", PYTHON | imports, linker=linker)}, **options)


@pytest.mark.parametrize(
    ("imports", "flag"),
    [
        (MUTEX, "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR"),
        ({"vcruntime140_1.dll": ["__CxxFrameHandler4"]}, "/d2FH4-"),
        ({"msvcp140.dll": ["_Mtx_lock", "_Mtx_init_in_situ"]}, None),
    ],
)
def test_a_newer_runtime_than_the_last_release_needed(shop, imports, flag):
    old = with_imports(shop, {"msvcp140.dll": ["_Mtx_lock", "_Mtx_init_in_situ"]}, version="0.9")
    new = with_imports(shop, imports)
    assert symcheck.check(new, strict=True).ok
    saved = shop.write("old.json", run("show", old, "--format=json", python=None).stdout)
    for since in (old, saved):
        risen = [f for f in symcheck.check(new, since=since).findings if f.cause == "regression"]
        assert [f.fix.compile_flags for f in risen] == ([(flag,)] if flag else [])


def test_an_inventory_that_was_saved_without_the_runtime_still_opens(shop):
    old = with_imports(shop, {}, version="0.9")
    saved = json.loads(run("show", old, "--format=json", python=None).stdout)
    del saved["inventory"][0]["msvc_runtime"]
    report = symcheck.check(
        with_imports(shop, MUTEX), since=shop.write("old.json", json.dumps(saved))
    )
    assert found(report) == [("note", "msvc-runtime")]


@pytest.mark.parametrize(("version", "is_sound"), [((14, 26), False), ((14, 40), True)])
def test_new_mutexes_with_the_runtime_that_is_bound(shop, version, is_sound):
    runtime = Dll(exports=["_Mtx_lock"], version=version)
    files = {EXT: module("_ext", PYTHON | MUTEX, linker=(14, 42)), "demo/msvcp140.dll": runtime}
    assert found(check(shop, files)) == ([] if is_sound else [("error", "msvc-runtime")])


@pytest.mark.parametrize(("flags", "is_found"), [(0, True), (0x800, False), (0x1100, True)])
def test_flags_that_confine_the_search_for_its_imports(shop, flags, is_found):
    source = f"""__declspec(dllimport) int help(void);
        __declspec(dllexport) int PyInit_m(void) {{ return help(); }}
        const struct {{ unsigned size; char before[74]; unsigned short flags; char after[68]; }}
        __attribute__((aligned(8))) _load_config_used = {{148, {{0}}, {flags}}};"""
    sources = shop.write("m.c", source), shop.write("help.c", "__declspec(dllexport) int help() {}")
    shop.run("clang", "--target=x86_64-pc-windows-msvc", "-w", "-c", *sources)
    for inputs, output in ((["help.o"], "help.dll"), (["m.o", "help.lib"], "m.pyd")):
        shop.run("lld", "-flavor", "link", "/dll", "/noentry", *inputs, f"/out:{output}")
    removed = [f.fix.remove_flags for f in symcheck.check("m.pyd", platform=PLATFORM).findings]
    assert removed == ([] if is_found else [("/DEPENDENTLOADFLAG:0x800",)])
