"""A wheel with each fault, before symcheck and its peers. docs/wheels.md has this table."""

import re
import subprocess
import sys

import pytest

from symcheck.cli import main
from symcheck.packages.tags import PlatformTag
from tests.wheels.building import MACHINE, ORIGIN, PYTHON, SUFFIX, library, module, pack

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(MACHINE != "x86_64", reason="the versions here are x86-64's"),
]

PLATFORM = "manylinux_2_17_x86_64"
OURS, STABLE = f"{PYTHON}-{PYTHON}-{PLATFORM}", f"cp39-abi3-{PLATFORM}"


def wheel(shop, *flags, tags=STABLE, name="ext.abi3.so", uses=(), beside=(), **options):
    """auditwheel tells glibc from musl by a link to the C library, so each module has one."""
    built = module(shop, name, *flags, uses=["puts", *uses], **options)
    return pack(shop, {f"demo/{path.name}": path for path in (built, *beside)}, tags=tags)


def forgotten_link(shop):
    return wheel(shop, ORIGIN, uses=["helper"], beside=[library(shop, "libhelper.so")])


def string_abi(shop):
    old = library(shop, "libhelper.so", defines="_Z4sizeRKSs")
    new = "_Z4sizeRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    return wheel(shop, "-Wl,--no-as-needed", old, ORIGIN, uses=[new], beside=[old])


def no_search_path(shop):
    helper = library(shop, "libhelper.so")
    return wheel(shop, helper, uses=["helper"], beside=[helper])


def build_tree(shop):
    helper = library(shop, "build/libhelper.so")
    return wheel(shop, helper, f"-Wl,-rpath,{helper.parent}", uses=["helper"])


def libpython(shop):
    stand_in = library(shop, "libpython{}.{}.so.1.0".format(*sys.version_info))
    return wheel(shop, "-Wl,--no-as-needed", stand_in)


def unicode_width(shop):
    built = shop.library("ext.so", 'void initext(void) { PyUnicodeUCS2_Join(puts("x")); }')
    return pack(shop, {"demo/ext.so": built}, tags=f"cp27-cp27mu-{PLATFORM}")


FAULTS = {
    "forgotten -l": (forgotten_link, "missing-link", ""),
    "string ABI": (string_abi, "cxx11-abi", ""),
    "no search path": (no_search_path, "library-unreachable", "auditwheel"),
    "build tree": (build_tree, "undeclared-dependency", "auditwheel"),
    "system library": (
        lambda s: wheel(s, "-lgomp", uses=["GOMP_barrier"]),
        "wheel-tag",
        "auditwheel",
    ),
    "newer glibc": (lambda s: wheel(s, uses=["getrandom"]), "wheel-tag", "auditwheel"),
    "architecture": (
        lambda s: wheel(s, compiler="aarch64-linux-gnu-gcc"),
        "wheel-tag",
        "auditwheel",
    ),
    "libpython": (libpython, "wheel-tag", "auditwheel"),
    "unicode width": (unicode_width, "wheel-tag", ""),
    "suffix": (lambda s: wheel(s, tags=OURS, name="ext.cpython-38.so"), "wheel-tag", ""),
    "suffix in abi3": (lambda s: wheel(s, name=f"ext{SUFFIX}"), "wheel-tag", ""),
    "none-any": (lambda s: wheel(s, tags="py3-none-any", name="ext.so"), "wheel-tag", ""),
    "not stable": (lambda s: wheel(s, uses=["PyCode_Addr2Line"]), "abi3-violation", "abi3audit"),
    "newer abi3": (
        lambda s: wheel(s, uses=["PyModule_AddObjectRef"]),
        "abi3-violation",
        "abi3audit",
    ),
}


@pytest.mark.parametrize(("build", "cause", "peers"), FAULTS.values(), ids=FAULTS)
def test_each_fault_is_caught(shop, capsys, build, cause, peers):
    path = build(shop)
    assert main([str(path), "--python", sys.executable]) == 1
    assert f"error[{cause}]" in capsys.readouterr().out
    assert objections(path) == peers.split()


def test_nobody_objects_to_a_sound_wheel(shop):
    path = wheel(shop)
    assert main([str(path), "--python", sys.executable]) == 0
    assert objections(path) == []


def objections(path):
    """`auditwheel show` objects by failing, or by finding that only a weaker tag is true."""
    show, audit = (
        subprocess.run([sys.executable, "-m", *tool, path], capture_output=True, text=True)
        for tool in (["auditwheel", "show"], ["abi3audit"])
    )
    said = re.search(r'platform tag: "(\w+)"', " ".join(show.stdout.split()))
    is_true = said and () < PlatformTag.parse(said[1]).libc <= (2, 17)
    return ["auditwheel"] * (not is_true) + ["abi3audit"] * bool(audit.returncode)
