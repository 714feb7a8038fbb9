"""A wheel is checked as an installer would lay it out."""

import json
import shutil

import pytest

import symcheck
from tests.toolchain import really_load
from tests.wheels.building import (
    LINUX,
    ORIGIN,
    SUFFIX,
    found,
    install,
    library,
    module,
    pack,
    verdicts,
)


@pytest.mark.parametrize(
    ("extension", "place", "rpath", "verdict"),
    [
        ("demo/ext.so", "demo", "$ORIGIN", "loads"),
        ("demo/ext.so", "demo.libs", "$ORIGIN/../demo.libs", "loads"),
        ("demo-1.0.data/platlib/demo/ext.so", "demo/lib", "$ORIGIN/lib", "loads"),
        ("demo/ext.so", "demo-1.0.data/purelib/other", "$ORIGIN/../other", "loads"),
        ("demo/ext.so", "demo-1.0.data/data/lib", "$ORIGIN/../../..", "loads"),
        ("demo/ext.so", "demo-1.0.data/data/lib", "$ORIGIN/../demo-1.0.data/data/lib", "fails"),
        ("demo/ext.so", "demo.libs", "$ORIGIN/absent/../../demo.libs", "fails"),
        ("demo/ext.so", "demo.libs", "$ORIGIN", "fails"),
    ],
)
def test_search_paths_agree_with_the_installed_wheel(shop, env, extension, place, rpath, verdict):
    helper = library(shop, "libhelper.so.1")
    built = module(shop, "ext.so", helper, f"-Wl,-rpath,{rpath}", uses=["helper"])
    wheel = pack(shop, {extension: built, f"{place}/libhelper.so.1": helper})
    report = symcheck.check(wheel, env.python)
    result = next(r for r in report.results if r.path == f"{wheel}/{extension}")
    install(env, wheel)
    assert (result.verdict, result.loader_error) == really_load(env.site / "demo/ext.so")
    assert result.verdict == report.results[-1].verdict == verdict
    assert found(report) == [("error", "library-unreachable")] * (verdict == "fails")


def test_there_is_a_result_for_each_shared_object_and_one_for_the_wheel(shop, env):
    inner = library(shop, "libinner.so", defines="inner")
    outer = library(shop, "libouter.so", inner, uses=["inner"])  # it inherits the module's RPATH
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../demo.libs"
    members = {
        "demo/ext.so": module(shop, "ext.so", outer, rpath, uses=["helper"]),
        "demo.libs/libouter.so": outer,
        "demo.libs/libinner.so": inner,
        "demo.libs/libleftover.so": library(shop, "libleftover.so", uses=["nowhere"]),
        "demo/libinner.so": "libinner.so.1",
        "demo/ext.so.sha256": "0123",
    }
    wheel = pack(shop, members)
    report = symcheck.check(wheel, env.python)
    assert [
        (result.path.removeprefix(str(wheel)), result.verdict) for result in report.results
    ] == [
        ("/demo.libs/libinner.so", "loads"),
        ("/demo.libs/libleftover.so", "unknown"),
        ("/demo.libs/libouter.so", "loads"),
        ("/demo/ext.so", "loads"),
        ("", "loads"),
    ]
    assert {result.distribution for result in report.results} == {"demo 1.0"}
    assert str(report).endswith("4 files in 1 wheel: 3 load, 1 not checked; no faults")


def test_a_member_with_a_blank_in_its_path_is_named_as_a_member(shop, env):
    member = "demo/my libs/ext.so"
    wheel = pack(shop, {member: module(shop, "ext.so", uses=["helper"])})
    result = symcheck.check(wheel, env.python).results[-1]
    assert result.loader_error == f"{wheel}/{member}: undefined symbol: helper"


def test_a_forgotten_link_is_told_in_the_wheels_own_paths(shop, env, scratch):
    members = {
        "demo/ext.so": module(shop, "ext.so", ORIGIN, uses=["helper"]),
        "demo/libhelper.so": library(shop, "libhelper.so"),
    }
    wheel = pack(shop, members, requires=["something-absent"])
    report = symcheck.check(wheel, env.python)
    assert found(report) == [("error", "missing-link")]
    assert report.results[0].loader_error == f"{wheel}/demo/ext.so: undefined symbol: helper"
    assert "-lhelper" in report.findings[0].fix.link_flags
    text = json.dumps(report.to_dict())
    assert str(scratch) not in text and str(env.site) not in text
    assert not list(scratch.iterdir()) and not list(env.site.iterdir())


def test_a_wrong_string_abi_is_caught_across_wheels(shop, env):
    source = "#include <string>\nint size(const std::string &text)"
    provider = shop.cxx_library("libdep.so", source + "{ return 1; }", "-D_GLIBCXX_USE_CXX11_ABI=0")
    flags = ("-L.", "-ldep", "-Wl,--no-as-needed,-ldep,-rpath,$ORIGIN/../dep")
    user = shop.cxx_library("op.so", source + '; int f() { return size(""); }', *flags)
    dependency = pack(shop, {"dep/libdep.so": provider}, name="dep", tags=LINUX)
    wheel = pack(shop, {"demo/op.so": user}, requires=["dep"], tags=LINUX)
    report = symcheck.check(wheel, env.python, with_wheels=dependency)
    assert found(report) == [("error", "cxx11-abi")]


@pytest.mark.parametrize("old_version", ["0.9", "1.0"])
def test_an_installed_copy_hides_no_fault(shop, env, old_version):
    helper = library(shop, "libhelper.so")
    members = {"demo/ext.so": module(shop, "ext.so", helper, ORIGIN, uses=["helper"])}
    complete = {**members, "demo/libhelper.so": helper}
    install(env, pack(shop, complete, version=old_version, tags=LINUX))
    shutil.rmtree(shop.root / "dist")
    report = symcheck.check(pack(shop, members, tags=LINUX), env.python)
    assert found(report) == [("error", "library-not-found")]


def test_a_package_may_load_its_library_first(shop, env):
    helper = library(shop, "libhelper.so")
    members = {
        "demo/__init__.py": "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libhelper.so')\n",
        f"demo/ext{SUFFIX}": module(shop, "ext.so", helper, uses=["helper"]),
        "demo/lib/libhelper.so": helper,
    }
    report = symcheck.check(pack(shop, members), env.python)
    assert found(report) == []
    assert report.results[0].assumes == ("import demo",)


@pytest.mark.parametrize(("named", "verdict"), [("libhelper", "loads"), ("libother", "fails")])
def test_a_library_that_the_package_opens_on_demand(shop, env, named, verdict):
    helper = library(shop, "libhelper6.so")
    members = {
        "demo/__init__.py": "",
        "demo/opening.py": "import ctypes\ndef open(name): ctypes.CDLL(f'{name}.so')",
        "demo/lazy.py": f"def load(version):\n    open(f'{named}{{version}}')",
        "demo/ext.so": module(shop, "ext.so", helper, uses=["helper"]),
        "demo/lib/libhelper6.so": helper,
    }
    report = symcheck.check(pack(shop, members), env.python)
    assert (report.results[0].verdict, report.ok) == (verdict, verdict == "loads")
    assert report.results[0].assumes == ("its package opens libhelper6.so",) * report.ok


def test_libraries_that_python_does_not_open_are_no_fault(shop, env):
    hosted = library(shop, "libhosted.so", uses=["from_the_program"])
    source = shop.write("tool.c", "void from_the_program(void) {} int main() { helper(); }")
    shop.run("gcc", "-w", "-std=gnu89", source, hosted, "-o", "tool")
    members = {
        "demo/tool": shop.root / "tool",
        "demo/libhosted.so": hosted,
        "demo-1.0.data/data/lib/liblayer.so": library(shop, "liblayer.so", uses=["next_layer"]),
    }
    report = symcheck.check(pack(shop, members, tags=LINUX), env.python)
    assert found(report) == []
    assert [result.verdict for result in report.results] == ["unknown", "unknown", "loads"]


def test_with_supplies_a_plain_file_too(shop, env):
    helper = library(shop, "libhelper.so")
    built = module(shop, "out/ext.so", helper, f"-Wl,-rpath,{env.site}/dep", uses=["helper"])
    wheel = pack(shop, {"dep/libhelper.so": helper}, name="dep")
    assert verdicts(symcheck.check(built, env.python)) == {"ext.so": "fails"}
    assert verdicts(symcheck.check(built, env.python, with_wheels=wheel)) == {"ext.so": "loads"}


def test_verify_really_loads_a_wheel_beside_its_dependencies(shop, env, scratch):
    helper, other = library(shop, "libhelper.so"), library(shop, "libother.so", defines="other")
    install(env, pack(shop, {"installed/libother.so": other}, name="installed"))
    dependency = pack(shop, {"dep/libhelper.so": helper}, name="dep")
    flags = (helper, other, f"{ORIGIN}/../dep:$ORIGIN/../installed")
    members = {
        "demo/good.so": module(shop, "good.so", *flags, uses=["helper", "other"]),
        "demo/wrong.so": module(shop, "wrong.so", *flags, uses=["helper", "other", "nowhere"]),
    }
    wheel = pack(shop, members, requires=["dep", "installed"])
    good, wrong, _ = symcheck.check(wheel, env.python, with_wheels=dependency, verify=True).results
    assert good.verified == ("loads", None, True)
    assert wrong.verified == ("fails", wrong.loader_error, True)
    assert not list(scratch.iterdir()) and (env.site / "installed/libother.so").exists()


def test_a_pure_wheel_and_a_folder_of_wheels(shop, env):
    wheel = pack(shop, {"demo/__init__.py": ""}, tags="py3-none-any")
    assert verdicts(symcheck.check("dist", env.python)) == {wheel.name: "loads"}


def test_a_package_of_many_modules_that_lead_to_a_lost_one(shop):
    sources = {f"demo/m{n}.py": f"from . import m{n + 1}\n" for n in range(3000)}
    sources |= {"demo/__init__.py": "", "demo/m3000.py": "from . import _lost\n"}
    report = symcheck.check(pack(shop, {**sources, "demo/ext.so": module(shop, "ext.so")}))
    assert found(report) == [("error", "module-not-found")]
