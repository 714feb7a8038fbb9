"""Which other wheels, and which installed packages, a wheel is checked with."""

import pytest

import symcheck
from tests.wheels.building import MACHINE, ORIGIN, found, library, module, pack, verdicts

OTHER = "aarch64" if MACHINE == "x86_64" else "x86_64"


def core(shop, version="1.0", *, defines="added", platform=f"manylinux_2_17_{MACHINE}", built=None):
    built = built or library(shop, f"{version}/libcore.so", defines=defines)
    members = {"core/__init__.py": "", "core/libcore.so": built}
    return pack(shop, members, name="core", version=version, tags=f"py3-none-{platform}")


def user(shop, requirement="core", **options):
    model = library(shop, "model/libcore.so", defines="added")
    built = module(shop, "ext.abi3.so", model, f"{ORIGIN}/../core", uses=["added"])
    model.unlink()
    options.setdefault("tags", f"cp39-abi3-manylinux_2_17_{MACHINE}")
    return pack(shop, {"demo/ext.abi3.so": built}, requires=[requirement], **options)


def moved(shop, wheel, folder="deps"):
    (shop.root / folder).mkdir(exist_ok=True)
    return wheel.rename(shop.root / folder / wheel.name)


def verdict(wheel, env, **options):
    return verdicts(symcheck.check(wheel, env.python, **options))[wheel.name]


def test_a_required_wheel_in_the_same_folder_is_used(shop, env):
    wheel = user(shop, "core<3")
    assert verdict(wheel, env) == "unknown"
    core(shop, "1.0", defines="older")
    assert verdict(wheel, env) == "fails"
    core(shop, "2.0")
    core(shop, "3.0", defines="later")
    assert verdict(wheel, env) == "loads"
    assert verdicts(symcheck.check(wheel.parent, env.python))[wheel.name] == "loads"


def test_a_wheel_that_is_not_required_is_not_used(shop, env):
    core(shop)
    assert verdict(user(shop, "other"), env) != "loads"


def test_each_wheel_takes_the_one_that_fits(shop, env):
    flags = (f"--target={OTHER}-linux-gnu", "-fuse-ld=lld", "-nostdlib")
    foreign = shop.library("foreign.so", "void added(void) {}", *flags, compiler="clang")
    ours = moved(shop, core(shop))
    theirs = moved(shop, core(shop, platform=f"manylinux_2_17_{OTHER}", built=foreign))
    wheel = user(shop)
    for given in ([ours, theirs], [theirs, ours], ours.parent):
        assert verdict(wheel, env, with_wheels=given) == "loads"
    assert verdict(wheel, env, with_wheels=theirs) == "unknown"


def test_the_stand_in_is_raised_for_a_partner(shop, env):
    partner = moved(shop, core(shop, platform=f"manylinux_2_28_{MACHINE}"))
    wheel = user(shop, tags=f"cp38-cp38-manylinux_2_17_{MACHINE}")
    result = symcheck.check(wheel, env.python, with_wheels=partner).results[-1]
    assert result.verdict == "loads" and "manylinux_2_28" in result.assumes[0]


def test_a_folder_without_wheels_is_refused(shop, env):
    with pytest.raises(symcheck.InputError, match="no wheels in it"):
        symcheck.check(user(shop), env.python, with_wheels=shop.root / "src")


def test_an_installed_version_that_it_excludes_is_set_aside(shop, env):
    old = library(shop, env.site.relative_to(shop.root).as_posix() + "/core/libcore.so")
    env.register("core", "1.0", [old])
    assert verdict(user(shop, "core"), env) == "fails"
    report = symcheck.check(user(shop, "core>=2"), env.python)
    assert found(report) == [("warning", "library-not-found")] and "core>=2" in str(report)


@pytest.mark.parametrize(
    ("requirement", "source", "may_supply"),
    [
        ("numpy", "import numpy", False),
        ("tqdm", "", False),
        ("obscure", "", False),
        ("obscure", "import obscure", True),
        ("pysolver", "", True),
        ("demo-libs", "", True),
    ],
)
def test_which_absent_requirement_may_bring_a_library(shop, env, requirement, source, may_supply):
    lost = library(shop, "libsolver.so.2")
    members = {
        "demo/__init__.py": source,
        "demo/ext.so": module(shop, "ext.so", lost, uses=["helper"]),
    }
    lost.unlink()
    wheel = pack(shop, members, requires=[requirement])
    assert verdict(wheel, env) == ("unknown" if may_supply else "fails")
