"""What a wheel takes from outside has to be declared."""

import pytest

import symcheck
from symcheck.cli import main
from tests.toolchain import really_load
from tests.wheels.building import LINUX, found, install, library, module, pack, verdicts

TO_SIBLING = "-Wl,-rpath,$ORIGIN/../dep"
UNDECLARED = [("error", "undeclared-dependency")]
UNCHECKED = [("warning", "library-not-found")]


@pytest.fixture
def helper(shop):
    return library(shop, "build/libhelper.so")


def user(shop, helper, *flags, members=(), **metadata):
    built = module(shop, "ext.so", helper, *flags, uses=["helper"])
    return pack(shop, {"demo/ext.so": built, **dict(members)}, **metadata)


@pytest.mark.parametrize("how", ["installed", "with"])
@pytest.mark.parametrize(
    ("requires", "expected"),
    [
        (["dep>=1"], []),
        (["Middle"], []),
        (["plain[native]"], []),
        (["dep; extra == 'fast'"], []),
        ([], UNDECLARED),
        (["plain"], UNDECLARED),
        (["dep; python_version < '3'"], UNDECLARED),
    ],
)
def test_a_siblings_library_has_to_be_required(shop, env, helper, how, requires, expected):
    others = [
        pack(shop, {"dep/libhelper.so": helper}, name="dep"),
        pack(shop, {}, name="middle", requires=["dep"]),
        pack(shop, {}, name="plain", requires=["dep; extra == 'native'"]),
    ]
    if how == "installed":
        install(env, *others)
    wheel = user(shop, helper, TO_SIBLING, requires=requires)
    report = symcheck.check(wheel, env.python, with_wheels=others * (how == "with"))
    assert found(report) == expected
    assert set(verdicts(report).values()) == {"loads"}


def test_an_absent_requirement_leaves_the_verdict_open(shop, env, helper, capsys):
    wheel = user(shop, helper, TO_SIBLING, requires=["dep>=1"])
    report = symcheck.check(wheel, env.python)
    assert found(report) == UNCHECKED
    assert set(verdicts(report).values()) == {"unknown"}
    command = [str(wheel), f"--python={env.python}"]
    assert (main(command), main([*command, "--strict"])) == (0, 1)
    text = capsys.readouterr().out
    assert "dep>=1" in text and "--with" in text and "1 not checked" in text


def test_an_absent_requirement_may_make_symbols_global(shop, env):
    members = {"demo/ext.so": module(shop, "ext.so", uses=["host_function"])}
    assert found(symcheck.check(pack(shop, members, requires=["host"]), env.python)) == UNCHECKED
    assert not symcheck.check(pack(shop, members), env.python).ok


def test_an_absent_requirement_excuses_no_other_fault(shop, env, helper):
    own = library(shop, "libown.so", defines="own")
    built = module(shop, "ext.so", helper, own, uses=["helper", "own"])
    wheel = pack(shop, {"demo/ext.so": built, "demo/lib/libown.so": own}, requires=["helper"])
    report = symcheck.check(wheel, env.python)
    assert found(report) == [("error", "library-unreachable"), *UNCHECKED]
    assert verdicts(report)["ext.so"] == "fails"


def test_an_absent_requirement_does_not_excuse_a_lost_vendored_library(shop, env):
    lost = library(shop, "libown-12ab34cd.so", defines="own")
    built = module(shop, "ext.so", lost, "-Wl,-rpath,$ORIGIN/../demo.libs", uses=["own"])
    wheel = pack(shop, {"demo/ext.so": built}, tags=LINUX, requires=["numpy"])
    lost.unlink()
    assert found(symcheck.check(wheel, env.python)) == [("error", "library-not-found")]


def test_a_lost_vendored_library_is_not_for_users_to_install(shop, env):
    lost = library(shop, "libown-12ab34cd.so", defines="own")
    built = module(shop, "ext.so", lost, "-Wl,-rpath,$ORIGIN/../demo.libs", uses=["own"])
    report = symcheck.check(pack(shop, {"demo/ext.so": built}), env.python)
    assert "repair it again" in str(report) and "--exclude" not in str(report)


def test_a_search_path_into_an_absent_extra(shop, env, helper):
    wheel = user(shop, helper, TO_SIBLING, requires=['dep; extra == "gpu"'])
    assert found(symcheck.check(wheel, env.python)) == UNCHECKED


def test_an_absent_requirement_may_be_named_as_imported_first(shop, env, helper):
    wheel = user(shop, helper, TO_SIBLING, requires=["dep"])
    assert found(symcheck.check(wheel, env.python, after="dep")) == UNCHECKED


def test_an_absent_requirement_that_supplies_nothing_is_not_mentioned(shop, env):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so")}, requires=["requests"])
    assert found(symcheck.check(wheel, env.python)) == []


@pytest.mark.parametrize(
    ("rpath", "is_shipped", "expected"),
    [
        ("{build}", False, UNDECLARED),
        ("{build}", True, UNDECLARED),
        ("build", True, UNDECLARED),
        ("{build}:$ORIGIN", True, [("note", "undeclared-dependency")]),
        (None, False, UNDECLARED),
        (None, True, UNDECLARED),
    ],
)
def test_the_build_tree_hides_no_fault(shop, env, helper, monkeypatch, rpath, is_shipped, expected):
    if rpath is None:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(helper.parent))
    flags = [f"-Wl,-rpath,{rpath.format(build=helper.parent)}"] if rpath else []
    wheel = user(shop, helper, *flags, members={"demo/libhelper.so": helper} if is_shipped else {})
    report = symcheck.check(wheel, env.python)
    assert found(report) == expected
    install(env, wheel)
    assert really_load(env.site / "demo/ext.so").verdict == verdicts(report)["ext.so"] == "loads"
    helper.unlink()
    assert really_load(env.site / "demo/ext.so").verdict == ("loads" if report.ok else "fails")


def test_a_library_named_by_its_path_is_found_only_here(shop, env):
    nameless = shop.library("build/libhelper.so", "void helper(void) {}")
    assert found(symcheck.check(user(shop, nameless), env.python)) == UNDECLARED


def test_the_build_tree_may_have_a_newer_copy_than_the_wheel(shop, env, helper):
    stale = library(shop, "old/libhelper.so", defines="something_else")
    rpath = f"-Wl,-rpath,{helper.parent}:$ORIGIN"
    wheel = user(shop, helper, rpath, members={"demo/libhelper.so": stale})
    assert found(symcheck.check(wheel, env.python)) == UNDECLARED


@pytest.mark.parametrize(
    ("options", "exclude", "expected"),
    [
        ({}, [], [("error", "wheel-tag")]),
        ({"requires": ["requests"]}, [], [("error", "wheel-tag")]),
        ({"requires": ["torch"]}, [], []),
        ({}, ["libgomp.so.*"], []),
        ({"tags": LINUX}, [], [("note", "undeclared-dependency")]),
    ],
)
def test_a_system_library_outside_the_policy(shop, env, options, exclude, expected):
    built = module(shop, "ext.so", "-lgomp", uses=["omp_get_max_threads"])
    wheel = pack(shop, {"demo/ext.so": built}, **options)
    assert found(symcheck.check(wheel, env.python, exclude=exclude)) == expected


def test_the_systems_copy_of_a_shipped_library_is_not_taken_for_granted(shop, env):
    own = library(shop, "libgomp.so.1", defines="omp_get_max_threads")
    built = module(shop, "ext.so", own, uses=["omp_get_max_threads"])
    wheel = pack(shop, {"demo/ext.so": built, "demo/libgomp.so.1": own})
    assert found(symcheck.check(wheel, env.python)) == UNDECLARED


@pytest.mark.parametrize(("name", "exclude"), [("libnvidia-test.so.1", []), ("libx.so", ["libx*"])])
def test_the_driver_and_exclusions_count_as_declared(shop, env, name, exclude):
    report = symcheck.check(user(shop, library(shop, name)), env.python, exclude=exclude)
    assert found(report) == UNCHECKED
    assert verdicts(report)["ext.so"] == "unknown"


def test_a_library_that_only_this_process_has_makes_up_for_no_link(shop, env, helper, monkeypatch):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so", uses=["helper"])})
    monkeypatch.setenv("LD_PRELOAD", str(helper))
    report = symcheck.check(wheel, env.python)
    assert found(report) == UNDECLARED
    assert report.findings[0].fix.link_flags == ("-l:libhelper.so",)
