"""An emulated Nehalem, which is x86-64-v2 and has no AVX, is the judge."""

import platform
import signal

import pytest

import symcheck
from symcheck.evidence.libraries.instruction_sets import LEVELS
from symcheck.host.machine import Machine
from tests.causes.programs import package, run, works
from tests.design.test_foreign_target import check_on
from tests.toolchain import require
from tests.wheels.building import LINUX, found, module, pack

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the levels are x86-64's")

NEHALEM = Machine("x86_64", LEVELS[1] | {"cx16", "lahf_lm"})
EMULATED = ("qemu-x86_64", "-cpu", "Nehalem")
DATA, SUM = "volatile double a = 1, b = 2;", "a += b"


def findings(path, machine=NEHALEM):
    return check_on(str(path), machine=machine).findings


@pytest.fixture(autouse=True)
def _emulator():
    require("qemu-x86_64")


def test_the_loader_refuses_a_note(shop, env):
    path = package(shop, env, "flow", DATA, SUM, "-march=x86-64-v3", "-mneeded")
    result = check_on(str(path), machine=NEHALEM)
    log = run(env, "import flow", *EMULATED).stderr
    assert log.endswith(f"ImportError: {result.loader_error}\n")
    assert symcheck.explain(log, text_only=True).findings[0].cause == "cpu-level"
    (finding,) = result.findings
    assert (finding.cause, finding.severity) == ("cpu-level", "error")
    shop.rebuild(path, finding.fix)
    assert works(env, "import flow", *EMULATED)
    assert not findings(path)


@pytest.mark.parametrize(
    ("compiler", "recording"),
    [
        ("gcc", ["-g"]),
        ("gcc", ["-g", "-gz"]),
        ("gcc", ["-g", "-flto"]),
        ("gcc", ["-frecord-gcc-switches"]),
        ("clang", ["-frecord-command-line"]),
        ("clang", ["-g", "-grecord-command-line"]),
    ],
)
def test_a_recorded_option(shop, env, compiler, recording):
    flags = ("-march=haswell", *recording)
    path = package(shop, env, "flow", DATA, SUM, *flags, compiler=compiler)
    assert run(env, "import flow", *EMULATED).returncode == -signal.SIGILL
    (finding,) = findings(path)
    assert (finding.cause, finding.severity) == ("cpu-level", "warning")
    assert "`-march=haswell`" in finding.message
    assert not findings(path, Machine("x86_64", LEVELS[2]))
    shop.rebuild(path, finding.fix)
    assert works(env, "import flow", *EMULATED)
    assert not findings(path)


def test_what_is_built_for_this_processor_suits_it(shop, env):
    path = package(shop, env, "flow", DATA, SUM, "-g", "-march=native")
    assert works(env, "import flow")
    assert not symcheck.check(path).findings


def test_code_that_is_chosen_at_run_time(shop, env):
    shop.write("fast.c", f"{DATA} void fast(void) {{ {SUM}; }}")
    shop.run("gcc", "-c", "-g", "-fPIC", "-march=haswell", "fast.c")
    start = 'if (__builtin_cpu_supports("avx2")) fast()'
    path = package(shop, env, "flow", "", start, "-g", "fast.o")
    assert works(env, "import flow", *EMULATED)
    assert not findings(path)


@pytest.mark.parametrize("name", ["_flow_avx2.so", "libcpu-haswell.so", "x86-64-v3/libflow.so"])
def test_a_variant_that_its_package_picks(shop, name):
    assert not findings(shop.library(name, DATA, "-g", "-march=haswell"))


def test_a_feature_that_is_turned_off_again(shop):
    assert not findings(module(shop, "ext.so", "-g", "-march=ivybridge", "-mno-avx"))


def test_an_unknown_processor_is_not_judged(shop):
    assert not findings(module(shop, "ext.so", "-g", "-march=haswell"), Machine("x86_64"))


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("haswell", {}, ["warning"]),
        ("x86-64-v2", {}, ["note"]),
        ("nocona", {}, []),
        ("haswell", {"tags": LINUX}, []),
    ],
)
def test_a_wheel_is_held_to_its_tag(shop, env, name, tags, expected):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so", "-g", f"-march={name}")}, **tags)
    promises = symcheck.check(wheel, env.python).results[-1]
    assert [severity for severity, cause in found(promises) if cause == "cpu-level"] == expected
