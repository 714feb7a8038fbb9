"""A wheel for another Python or machine is judged against a stand-in for its tags."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from typing import NamedTuple

import pytest

import symcheck
from symcheck.formats.reader import Reader
from symcheck.packages.tags import Build
from tests.toolchain import require
from tests.wheels.building import MACHINE, SUFFIX, found, library, module, pack, verdicts

pytestmark = pytest.mark.skipif(MACHINE != "x86_64", reason="the compilers here are x86-64's")


class Kind(NamedTuple):
    compiler: str
    platform: str
    triplet: str
    python: str = "cp312"

    def wheel(self, shop, members, **options):
        tags = options.pop("tags", f"{self.python.rstrip('t')}-{self.python}")
        members = {"demo/__init__.py": "from . import _core", **members}
        return pack(shop, members, tags=f"{tags}-{self.platform}", **options)

    def core(self, shop, *flags, name="_core", suffix=None, **options):
        require(self.compiler)
        suffix = suffix or f".cpython-{self.python[2:]}-{self.triplet}.so"
        built = module(shop, f"{name}{suffix}", *flags, compiler=self.compiler, **options)
        return {f"demo/{name}{suffix}": built}

    def check(self, shop, *flags, uses=(), **options):
        return symcheck.check(self.wheel(shop, self.core(shop, *flags, uses=uses), **options))


X86 = Kind("gcc", "manylinux_2_34_x86_64", "x86_64-linux-gnu")
ARM = Kind("aarch64-linux-gnu-gcc", "manylinux_2_34_aarch64", "aarch64-linux-gnu")
MUSL = Kind("musl-gcc", "musllinux_1_2_x86_64", "x86_64-linux-musl")
I686 = Kind("i686-linux-gnu-gcc", "manylinux_2_34_i686", "i386-linux-gnu")
HERE = X86._replace(python="cp{}{}".format(*sys.version_info))
every_kind = pytest.mark.parametrize("kind", [X86, ARM, MUSL, I686, HERE], ids=str)


def outcome(report):
    return report.results[-1].verdict, found(report)


@every_kind
def test_a_sound_wheel_loads(shop, kind):
    report = kind.check(shop, uses=["puts", "cos", "PyLong_FromLong"])
    assert outcome(report) == ("loads", [])
    stand_in = () if kind is HERE else (f"a stand-in for CPython 3.12 on {kind.platform}",)
    assert {result.assumes for result in report.results} == {stand_in}


@every_kind
@pytest.mark.parametrize("requires", [[], ["requests-of-nobody"]])
def test_a_source_left_out_of_the_link(shop, kind, requires):
    report = kind.check(shop, uses=["demo_solve"], requires=requires)
    assert outcome(report) == ("fails", [("error", "unresolved-symbol")])


@pytest.mark.parametrize(
    ("symbol", "requirement"),
    [
        ("_ZN5arrow5Table4MakeEv", "pyarrow"),
        ("MPI_Init", "mpi4py"),
        ("cblas_dgemm", "scipy-openblas32"),
        ("meshlib_open", "meshlib"),
    ],
)
def test_a_requirement_that_would_supply_the_symbol(shop, symbol, requirement):
    report = ARM.check(shop, uses=[symbol], requires=[requirement])
    assert outcome(report) == ("unknown", [("note", "library-not-found")])
    assert not ARM.check(shop, uses=[symbol, "demo_solve"], requires=[requirement]).ok


@pytest.mark.parametrize(
    ("requirement", "verdict"),
    [("demo-data", "fails"), ("demo-core", "unknown"), ("libdemo", "unknown")],
)
def test_the_projects_own_prefix_points_only_to_its_compiled_part(shop, requirement, verdict):
    assert outcome(ARM.check(shop, uses=["demo_solve"], requires=[requirement]))[0] == verdict


@pytest.mark.parametrize("kind", [X86, ARM, MUSL], ids=str)
def test_cxx_that_is_linked_as_c(shop, kind):
    report = kind.check(shop, uses=["_ZdlPv"])
    assert outcome(report) == ("fails", [("error", "missing-link")])
    assert report.findings[0].fix.link_flags == ("-lstdc++",)
    assert outcome(X86.check(shop, "-lstdc++", uses=["_ZdlPv"])) == ("loads", [])


@every_kind
def test_a_wheel_without_its_extension(shop, kind):
    report = symcheck.check(kind.wheel(shop, {}))
    assert outcome(report) == ("fails", [("error", "module-not-found")])
    assert "`demo._core`" in report.findings[0].message


@pytest.mark.parametrize(
    ("sources", "is_sound"),
    [
        ({"__init__": "from . import _core, _other"}, False),
        ({"__init__": "import numpy\nfrom .sub import f", "sub": "from ._other import f"}, False),
        ({"fast": "from . import _other"}, False),
        ({"fast": "from ._impl import f", "_impl": "from demo._other import f"}, False),
        ({"__init__": "import _demo"}, False),
        (
            {"__init__": "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/x.so')"},
            False,
        ),
        ({"__init__": "try:\n    from . import _other\nexcept ImportError:\n    pass"}, True),
        ({"__init__": "import sys\nif sys.platform == 'win32':\n    from . import _other"}, True),
        (
            {"__init__": "try:\n import winreg\nexcept Exception:\n pass\nelse:\n import demo._x"},
            True,
        ),
        ({"__init__": "import numpy, _socket"}, True),
        ({"__init__": "BACKENDS = ['demo.slow']", "slow": "from . import _other"}, True),
        ({"__init__": "def f():\n    from . import slow", "slow": "from . import _other"}, True),
        ({"_private": "from . import _other"}, True),
        ({"gui": "from . import _macosx"}, True),
    ],
)
def test_one_of_several_extensions(shop, sources, is_sound):
    members = {f"demo/{name}.py": text for name, text in sources.items()}
    report = symcheck.check(ARM.wheel(shop, ARM.core(shop) | members, requires=["numpy"]))
    broken = ("fails", [("error", "module-not-found")])
    assert outcome(report) == (("loads", []) if is_sound else broken)


def test_the_rest_of_a_package_may_come_with_its_kin(shop):
    report = symcheck.check(ARM.wheel(shop, {}, requires=["demo-core"]))
    assert outcome(report) == ("loads", [])
    assert "`demo-core` supplies the rest of its package" in report.results[-1].assumes
    whole = symcheck.check(ARM.wheel(shop, ARM.core(shop), requires=["demo-core"]))
    assert len(whole.results[-1].assumes) == 1


def test_one_word_in_common_makes_no_kin(shop):
    report = symcheck.check(ARM.wheel(shop, {}, name="python_demo", requires=["python-dateutil"]))
    assert outcome(report) == ("fails", [("error", "module-not-found")])


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("def solve():\n    from . import _core", "error"),
        ("class Solver:\n    def run(self):\n        from demo._core import run", "error"),
        ("def f():\n  try:\n    from . import _core\n  except ImportError: pass", "warning"),
        ("try:\n    from . import _core\nexcept ImportError:\n    pass", "warning"),
        ("def solve():\n    import _demo", "error"),
        ("def solve(by=None):\n    if not by:\n        import _demo_backend as by", "warning"),
        ("def start():\n    import _thread", "note"),
        ("from os import _exit\ndef stop():\n    from . import _exit", "note"),
    ],
)
def test_a_wheel_for_an_abi_without_any_binary(shop, source, severity):
    members = {"demo/__init__.py": source}
    assert found(symcheck.check(ARM.wheel(shop, members))) == [(severity, "module-not-found")]
    assert found(symcheck.check(ARM.wheel(shop, members | ARM.core(shop)))) == []
    assert found(symcheck.check(ARM.wheel(shop, members, tags="py3-none"))) == []


@pytest.mark.parametrize("kind", [ARM, HERE], ids=["stand-in", "here"])
def test_the_checkout_in_the_working_directory_is_not_the_wheel(shop, kind):
    shop.write("demo/__init__.py", "from . import _core")
    core = kind.core(shop)
    assert outcome(symcheck.check(kind.wheel(shop, core))) == ("loads", [])
    for member, built in core.items():  # as a build in place leaves it
        built.rename(member)
    assert outcome(symcheck.check(kind.wheel(shop, {}))) == (
        "fails",
        [("error", "module-not-found")],
    )


@pytest.mark.parametrize(
    ("source", "is_sound"),
    [
        ("from ._core import run", False),
        ("from . import api", False),
        ("import sys\nif sys.implementation.name == 'cpython':\n    from . import api", True),
    ],
)
def test_a_wheel_for_pypy_without_its_extension(shop, source, is_sound):
    members = {"demo/__init__.py": source, "demo/api.py": "from . import _core"}
    without = symcheck.check(X86.wheel(shop, members, tags="pp311-pypy311_pp73"))
    lost = ("fails", [("error", "module-not-found")])
    assert outcome(without) == (("loads", []) if is_sound else lost)
    members |= X86.core(shop, suffix=".pypy311-pp73-x86_64-linux-gnu.so")
    whole = symcheck.check(X86.wheel(shop, members, tags="pp311-pypy311_pp73"))
    assert outcome(whole) == ("unknown", [("note", "wheel-tag")])


def test_an_import_in_a_docstring_is_no_import(shop):
    members = {"demo/__init__.py": '"""Until 2.0:\n\nfrom demo import _legacy\n"""'}
    assert found(symcheck.check(X86.wheel(shop, members, tags="pp311-pypy311_pp73"))) == []


def test_a_wheel_for_an_abi_with_nothing_in_it(shop):
    tags = f"cp312-cp312-{ARM.platform}"
    assert found(symcheck.check(pack(shop, {}, tags=tags))) == [("error", "module-not-found")]
    assert found(symcheck.check(pack(shop, {}, tags=tags, requires=["its-parts"]))) == []


def test_a_function_that_only_glibc_has(shop):
    assert outcome(X86.check(shop, uses=["backtrace"])) == ("loads", [])
    report = MUSL.check(shop, uses=["backtrace"])
    assert outcome(report) == ("fails", [("error", "libc-mismatch")])
    assert "backtrace: symbol not found" in report.results[-1].loader_error
    assert report.findings[0].message == "uses functions that glibc has and musl lacks"
    assert "musllinux` wheel" not in str(report)


@pytest.mark.parametrize("function", ["gettid", "qsort_r", "statx"])
def test_a_function_that_came_in_musl_1_2(shop, function):
    old = MUSL._replace(platform="musllinux_1_1_x86_64")
    assert outcome(MUSL.check(shop, uses=[function])) == ("loads", [])
    assert outcome(old.check(shop, uses=["copy_file_range"])) == ("loads", [])
    report = old.check(shop, uses=[function])
    assert outcome(report) == ("fails", [("error", "libc-mismatch")])
    assert "that platform has musl 1.1.24" in report.findings[0].evidence


def test_our_list_has_all_that_the_real_musl_exports(shop):
    require("musl-gcc")
    listed = shop.run("nm", "-Dj", "--defined-only", "/lib/ld-musl-x86_64.so.1").split()
    assert outcome(MUSL.check(shop, "-nostartfiles", uses=listed)) == ("loads", [])


@pytest.mark.parametrize(
    ("python", "function", "exists"),
    [
        ("cp313t", "_Py_MergeZeroLocalRefcount", True),
        ("cp313", "_Py_MergeZeroLocalRefcount", False),
        ("cp314t", "PyType_GetBaseByToken", True),
        ("cp313t", "PyType_GetBaseByToken", False),
        ("cp314t", "_PyLong_NumBits", True),
        ("cp314t", "PyEval_CallObjectWithKeywords", True),
        ("cp314t", "_PyUnicode_Ready", False),
        ("cp315t", "_Py_DecRefShared", True),
        ("cp315t", "_PyUnicode_Ready", False),
    ],
)
def test_the_c_api_of_that_very_build(shop, python, function, exists):
    report = ARM._replace(python=python).check(shop, uses=[function])
    assert outcome(report) == (("loads", []) if exists else ("fails", [("error", "wheel-tag")]))


def test_a_python_that_the_catalogue_does_not_know(shop):
    report = ARM._replace(python="cp399").check(shop, uses=["PyFuture_Thing"])
    assert outcome(report) == ("unknown", [("note", "wheel-tag")])


@pytest.mark.parametrize(
    ("tags", "suffix", "is_seen"),
    [
        ("cp310-abi3", ".abi3.so", True),
        ("cp310-abi3", ".abi3t.so", False),
        ("cp310-abi3", ".abi3-aarch64-linux-gnu.so", False),
        ("cp315-abi3", ".abi3-aarch64-linux-gnu.so", True),
        ("cp315-abi3", ".abi3-x86_64-linux-gnu.so", False),
        ("cp315-abi3", ".abi3t.so", True),
        ("cp315-abi3.abi3t", ".abi3t.so", True),
        ("cp315-abi3.abi3t", ".abi3.so", False),
        ("cp314-cp314", ".abi3t.so", False),
        ("cp314-cp314t", ".abi3t.so", False),
        ("cp314-cp314t", ".abi3.so", True),
        ("cp315-cp315", ".abi3t-aarch64-linux-gnu.so", True),
        ("cp315-cp315t", ".abi3.so", False),
    ],
)
def test_suffixes(shop, tags, suffix, is_seen):
    report = symcheck.check(ARM.wheel(shop, ARM.core(shop, suffix=suffix), tags=tags))
    assert outcome(report) == (("loads", []) if is_seen else ("fails", [("error", "wheel-tag")]))


def test_the_suffixes_are_those_of_the_real_python():
    script = "import importlib.machinery as m, json; print(json.dumps(m.EXTENSION_SUFFIXES))"
    real = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert list(Build(sys.version_info[:2], sys.abiflags).suffixes(X86.triplet)) == real


@pytest.mark.parametrize(
    ("name", "start"),
    [("_core.cp312-win_amd64.pyd", b"MZ"), ("_core.cpython-312-darwin.so", b"\xcf\xfa\xed\xfe")],
)
@pytest.mark.parametrize("tags", ["cp312-cp312-manylinux_2_28_aarch64", "py3-none-any"])
def test_a_module_for_another_system(shop, name, start, tags):
    members = {"demo/__init__.py": "from . import _core", f"demo/{name}": start + bytes(200)}
    report = symcheck.check(pack(shop, members, tags=tags))
    assert report.results[-1].verdict == "fails"
    assert [(f.severity, f.cause) for f in report.results[-1].findings] == [("error", "wheel-tag")]
    assert symcheck.check(pack(shop, members | {"demo/_core.py": ""}, tags=tags)).ok


@pytest.mark.parametrize(
    ("platform", "agrees"),
    [("manylinux2014_aarch64", True), ("manylinux_2_28_aarch64", False), ("linux_aarch64", False)],
)
def test_the_tag_in_the_wheel_file(shop, platform, agrees):
    kind = ARM._replace(platform=platform)
    wheel = kind.wheel(shop, kind.core(shop))
    renamed = wheel.rename(wheel.with_name(wheel.name.replace(platform, "manylinux_2_17_aarch64")))
    assert found(symcheck.check(renamed)) == ([] if agrees else [("error", "wheel-tag")])


@pytest.mark.parametrize(
    ("tags", "required", "is_sound"),
    [
        ("cp312-cp312", ">=3.13", False),
        ("cp312-cp312", ">=3.9,!=3.12.*", False),
        ("cp312-cp312", ">=3.12.4", True),
        ("cp312-cp312", "three", True),
        ("cp39-abi3", ">=3.13", True),
        ("cp39-abi3", "<3.9", False),
        ("py3-none", "<3", False),
    ],
)
def test_requires_python(shop, tags, required, is_sound):
    members = ARM.core(shop, suffix=".so")
    report = symcheck.check(ARM.wheel(shop, members, tags=tags, requires_python=required))
    assert found(report) == ([] if is_sound else [("error", "wheel-tag")])


@pytest.mark.parametrize(("size", "fits"), [(4096, False), (16384, False), (65536, True)])
def test_page_size(shop, size, fits):
    flag = f"-Wl,-z,max-page-size={size}"
    assert outcome(ARM.check(shop, flag)) == ("loads", [] if fits else [("warning", "page-size")])
    assert found(X86.check(shop, flag)) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from . import _core", [("warning", "cpu-level")]),
        ("import cpuinfo\nif cpuinfo.is_new():\n    from . import _core", []),
    ],
)
def test_a_processor_level_above_the_baseline(shop, source, expected):
    members = X86.core(shop, "-Wl,-z,x86-64-v3") | {"demo/__init__.py": source}
    wheel = X86.wheel(shop, members, requires=["py-cpuinfo"])
    assert outcome(symcheck.check(wheel)) == ("loads", expected)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("$ORIGIN:", "the working directory"),
        ("lib", "the working directory"),
        ("/home/builder/work/lib", "the machine that built it"),
        ("$ORIGIN/../demo.libs:/usr/lib64", None),
    ],
)
def test_search_paths_that_are_noted(shop, entry, words):
    report = ARM.check(shop, f"-Wl,-rpath,{entry}")
    assert outcome(report) == ("loads", [("note", "undeclared-dependency")] if words else [])
    assert not words or words in report.findings[0].message


def test_packed_relocations_under_a_tag_that_is_new_enough(shop):
    flags = ("-Wl,-z,pack-relative-relocs",)
    new = HERE._replace(platform="manylinux_2_99_x86_64")
    assert outcome(new.check(shop, *flags, uses=["puts"])) == ("loads", [])
    assert outcome(X86.check(shop, *flags, uses=["puts"])) == ("fails", [("error", "wheel-tag")])


@pytest.mark.parametrize("kind", [X86, ARM, MUSL], ids=str)
def test_a_library_that_the_tag_does_not_promise(shop, kind):
    require(kind.compiler)
    outside = shop.library(
        "liblzma.so.5", "void lzma_end(void) {}", "-Wl,-soname,liblzma.so.5", compiler=kind.compiler
    )
    wheel = kind.wheel(shop, kind.core(shop, outside, uses=["lzma_end"]))
    assert outcome(symcheck.check(wheel)) == ("fails", [("error", "wheel-tag")])
    excused = symcheck.check(wheel, exclude="liblzma.so.5")
    assert (excused.ok, excused.results[-1].verdict) == (True, "unknown")


def test_a_plain_linux_tag_promises_nothing(shop):
    kind = ARM._replace(platform="linux_aarch64")
    require(kind.compiler)
    outside = shop.library(
        "libx.so", "void x(void) {}", "-Wl,-soname,libx.so", compiler=kind.compiler
    )
    report = kind.check(shop, outside, uses=["x"])
    assert outcome(report) == ("unknown", [("note", "library-not-found")])
    assert report.findings[-1].message == "PyPI does not take the tag `linux_aarch64`"


def test_a_module_for_a_finder_of_the_packages_own(shop):
    members = HERE.core(shop, suffix=f".mpich{SUFFIX}") | {"demo/__init__.py": ""}
    assert outcome(symcheck.check(HERE.wheel(shop, members))) == ("loads", [])


@pytest.mark.parametrize(("function", "is_preloaded"), [("malloc", True), ("other", False)])
def test_an_allocator_is_only_ever_preloaded(shop, function, is_preloaded):
    source = f"__thread char pool[9000]; void *{function}(unsigned long n) {{ return pool; }}"
    members = {"demo/libheap.so": shop.library("libheap.so", source, "-ftls-model=initial-exec")}
    report = symcheck.check(HERE.wheel(shop, HERE.core(shop) | members))
    assert found(report) == ([] if is_preloaded else [("error", "static-tls")])


@pytest.mark.parametrize("is_package", [False, True])
def test_copies_of_pythons_own_modules_are_cargo(shop, is_package):
    names = sorted(sys.stdlib_module_names)[10:22]
    copy = module(shop, "copy.so", uses=["absent_everywhere"])
    members = {f"frozen/{name}{SUFFIX}": copy for name in names}
    members |= {"frozen/__init__.py": ""} if is_package else {}
    assert symcheck.check(HERE.wheel(shop, HERE.core(shop) | members)).ok != is_package


def test_extras_are_compared_in_their_normal_form(shop):
    env = shop.environment()
    helper = library(shop, f"{env.site}/deep/libhelper.so".removeprefix(f"{shop.root}/"))
    env.register("deep", "1", [helper])
    env.register("middle", "1", requires=['deep; extra == "fast-math"'])
    members = HERE.core(shop, helper, "-Wl,-rpath,$ORIGIN/../deep", uses=["helper"])
    wheel = HERE.wheel(shop, members, requires=["middle[Fast_Math]"])
    assert outcome(symcheck.check(wheel, env.python)) == ("loads", [])


@pytest.mark.parametrize(
    ("entry", "uses"), [("boot_My__XS", "Perl_croak"), ("luaopen_x", "lua_gettop")]
)
def test_a_plugin_for_another_program(shop, entry, uses):
    report = symcheck.check(library(shop, "XS.so", defines=entry, uses=[uses]))
    assert (verdicts(report), found(report)) == (
        {"XS.so": "unknown"},
        [("note", "unresolved-symbol")],
    )
    assert not symcheck.check(library(shop, "embeds.so", uses=[uses])).ok


def test_a_big_endian_file_is_read(shop):
    require("aarch64-linux-gnu-gcc")
    flags = ("-mbig-endian", "-nostdlib", "-Wl,--hash-style=gnu")
    path = module(shop, "big.so", *flags, compiler="aarch64-linux-gnu-gcc")
    with closing(Reader()) as reader:
        assert reader.read(os.fspath(path)).exports.defines("PyInit_big")


def test_a_bare_file_is_checked_for_the_platform_and_python_that_are_named(shop):
    (path,) = ARM.core(shop, uses=["PyType_GetDict"]).values()  # new in 3.12
    assert symcheck.check(path).results[0].findings[0].cause == "wrong-architecture"
    (result,) = symcheck.check(path, platform=ARM.platform, python_version="3.12").results
    assert (result.verdict, result.findings) == ("loads", ())
    assert result.assumes == (f"a stand-in for CPython 3.12 on {ARM.platform}",)
    older = symcheck.check(path, platform=ARM.platform, python_version="3.11")
    assert not older.ok
    assert "python-abi" in [finding.cause for finding in older.results[0].findings]


def test_a_bare_module_is_held_to_the_suffixes_of_the_python_that_is_named(shop):
    (path,) = ARM.core(shop).values()
    assert symcheck.check(path, platform=ARM.platform, python_version="3.12").ok
    for version in ("3.13", "3.13t"):
        report = symcheck.check(path, platform=ARM.platform, python_version=version)
        assert outcome(report) == ("fails", [("error", "python-abi")])


@pytest.mark.parametrize(("version", "verdict"), [("3.12", "loads"), ("3.99", "unknown")])
def test_a_python_that_is_not_catalogued_gives_no_verdict(shop, version, verdict):
    (path,) = X86.core(shop, suffix=".so").values()
    script = shop.write("main.py", "import _core")
    wheel = ARM.wheel(shop, ARM.core(shop))
    report = symcheck.check([path, script, wheel], python_version=version)
    assert [result.verdict for result in report.results] == [verdict, verdict, "loads", "loads"]


@pytest.mark.parametrize(
    ("kind", "flags", "uses", "platform", "cause"),
    [
        (X86, [], "getrandom", "manylinux_2_17_x86_64", "glibc-version"),
        (X86, [], "backtrace", MUSL.platform, "libc-mismatch"),
        (MUSL, [], "puts", X86.platform, "libc-mismatch"),
        (X86, [], "puts", ARM.platform, "wrong-architecture"),
        (X86, ["-lgomp"], "GOMP_barrier", X86.platform, "library-not-found"),
    ],
)
def test_the_advice_is_for_the_platform_that_is_named(shop, kind, flags, uses, platform, cause):
    (path,) = kind.core(shop, *flags, suffix=".so", uses=[uses]).values()
    report = symcheck.check(path, platform=platform)
    assert found(report) == [("error", cause)]
    assert not re.search("this (system|machine)|install", str(report))


def test_a_script_gets_its_packages_from_wheels(shop):
    script = shop.write("work/main.py", "import demo")
    target = {"platform": ARM.platform, "python_version": "3.12"}
    assert "`--with`" in symcheck.check(script, **target).findings[0].fix.summary
    supplied = symcheck.check(script, with_wheels=[ARM.wheel(shop, ARM.core(shop))], **target)
    assert outcome(supplied) == ("loads", [])


def test_an_older_platform_lacks_a_newer_glibc(shop):
    source = "void *dlopen(const char *, int); void *run(void) { return dlopen(0, 0); }"
    path = shop.root / "libnew.so"
    build = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(build, input=source, text=True, check=True)
    assert symcheck.check(path, platform="manylinux_2_34_x86_64").ok
    (result,) = symcheck.check(path, platform="manylinux2014_x86_64").results
    assert [finding.cause for finding in result.findings] == ["glibc-version"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"platform": "solaris"}, "--platform"),
        ({"platform": ""}, "--platform"),
        ({"python_version": "three"}, "not a version"),
        ({"python_version": "3.12t"}, "free-threaded"),
        ({"python_version": "3.12", "verify": True}, "real machine"),
    ],
)
def test_a_stand_in_that_cannot_be_made_is_refused(shop, options, said):
    with pytest.raises(symcheck.InputError, match=said):
        symcheck.check(shop.root, **options)
