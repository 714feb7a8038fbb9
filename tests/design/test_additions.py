"""A framework or a cause is one file, and a line in each list that names it."""

import json
import sys
import zipfile

import pytest

import symcheck
from symcheck.cli import main
from symcheck.diagnosis.registry import CAUSES
from symcheck.diagnosis.rules.failures import FAILED_LOAD
from symcheck.frameworks.registry import FRAMEWORKS
from tests.causes.support import NEW_ABI, OLD_ABI, assert_loads, diagnose
from tests.design.additions import profiling_hook
from tests.design.additions.loom import Loom

WEAVE = "#include <string>\nnamespace loom { int weave(std::string const &)%s }\n"
OP = WEAVE % ";" + 'int op() { return loom::weave(""); }'
PROFILED = """
#ifdef PROFILED
#define hook profiler_enter
#else
#define hook getpid
#endif
int hook(void); int run(void) { return hook(); }
"""


@pytest.fixture
def python(shop):
    """An interpreter that has Loom, which symcheck knows for the length of the test."""
    environment = shop.environment()
    folder = environment.site / "loom"
    source = WEAVE % " { return 1; }"
    library = shop.cxx_library(str(folder / "lib/libloom.so"), source, "-Wl,-soname,libloom.so")
    (folder / "__init__.py").write_text(f"import ctypes; ctypes.CDLL({str(library)!r})")
    (folder / "VERSION").write_text("3.1\n")
    FRAMEWORKS.append(Loom)
    yield environment.python
    FRAMEWORKS.remove(Loom)


@pytest.fixture
def _hook_cause(monkeypatch):
    monkeypatch.setitem(sys.modules, "symcheck.causes.profiling_hook", profiling_hook)
    CAUSES.append("profiling-hook")
    FAILED_LOAD.insert(-1, profiling_hook.explain)
    yield
    CAUSES.remove("profiling-hook")
    FAILED_LOAD.remove(profiling_hook.explain)


def test_a_new_framework_is_imported_first_and_linked(shop, python):
    op = shop.cxx_library("op.so", OP)
    assert symcheck.check(op, python).results[0].assumes == ("import loom",)
    finding = diagnose(op, "missing-link", python=python)
    assert (finding.confidence, "-lloom" in finding.fix.link_flags) == ("proven", True)
    assert_loads(shop.rebuild(op, finding.fix), python=python)


def test_a_new_framework_gives_its_flags_and_its_abi(shop, python):
    flags = symcheck.flags("loom", python)
    assert flags.compile_flags == [NEW_ABI]
    op = shop.cxx_library("op.so", OP, OLD_ABI, "-Wl,--no-as-needed", *flags.link_flags)
    finding = diagnose(op, "cxx11-abi", python=python)
    assert "Loom 3.1" in finding.message
    assert_loads(shop.rebuild(op, finding.fix), python=python)


@pytest.mark.parametrize(
    "error",
    [
        "/opt/op.so: undefined symbol: _ZN4loom5weaveERKSs",
        "/opt/op.so: undefined symbol: _ZN4loom4spinEv",
        "libloom.so: cannot open shared object file: No such file or directory",
    ],
)
def test_a_new_framework_is_known_in_a_log(python, error):
    report = symcheck.explain(f"ImportError: {error}", python=python)
    assert report.results[0].verdict == "fails"
    assert "Loom" in str(report)


def test_a_new_framework_in_a_wheel(shop, python):
    op = shop.cxx_library("op.so", OP, *symcheck.flags("loom", python).link_flags)
    with zipfile.ZipFile("ops-1-py3-none-linux_x86_64.whl", "w") as wheel:
        wheel.write(op, "ops/op.so")
        wheel.writestr("ops/__init__.py", "import loom")
        wheel.writestr("ops-1.dist-info/METADATA", "Name: ops\nVersion: 1\nRequires-Dist: loom\n")
        wheel.writestr("ops-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-linux_x86_64\n")
    member = symcheck.check(wheel.filename, python).results[0]
    assert (member.verdict, member.assumes) == ("loads", ("import loom",))


@pytest.mark.usefixtures("_hook_cause")
def test_a_new_cause_is_proven_by_the_engine(shop):
    path = shop.library("ext.so", PROFILED, "-DPROFILED")
    finding = diagnose(path, "profiling-hook")
    assert (finding.confidence, finding.fix.remove_flags) == ("proven", ("-DPROFILED",))
    assert symcheck.check(path, ignore=["profiling-hook"]).findings == []
    assert_loads(shop.rebuild(path, finding.fix))


@pytest.mark.usefixtures("_hook_cause")
def test_a_fix_that_does_not_cure_is_not_proven(shop, monkeypatch):
    fix = profiling_hook._fix
    monkeypatch.setattr(profiling_hook, "_fix", lambda platform, path, _: fix(platform, path, ()))
    finding = diagnose(shop.library("ext.so", PROFILED, "-DPROFILED"), "profiling-hook")
    assert finding.confidence == "likely"


@pytest.mark.usefixtures("_hook_cause")
def test_a_new_cause_reads_a_log_and_has_a_page(shop, capsys):
    shop.write("log", "ImportError: /opt/ext.so: undefined symbol: profiler_enter")
    assert main(["explain", "log", "--format=json"]) == 1
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert result["findings"][0]["cause"] == "profiling-hook"
    assert main(["causes", "profiling-hook"]) == 0
    assert "without the profiler's macro" in capsys.readouterr().out
