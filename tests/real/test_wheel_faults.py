"""A wheel with each fault, before symcheck and its peers. docs/accuracy.md has the counts."""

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


def without_one_module(shop):
    members = {"demo/ext.abi3.so": module(shop, "ext.abi3.so", uses=["puts"])}
    return pack(shop, members | {"demo/__init__.py": "from . import ext, _other"}, tags=STABLE)


def for_windows(shop):
    members = {"demo/ext.abi3.so": module(shop, "ext.abi3.so", uses=["puts"])}
    return pack(shop, members | {"demo/other.pyd": b"MZ" + bytes(200)}, tags=STABLE)


def for_musl(shop, function):
    """A musllinux image's libc has this name. Debian's has none, and goes by `libc.so`."""
    built = module(shop, "ext.abi3.so", uses=[function], compiler="musl-gcc")
    shop.run("patchelf", "--replace-needed", "libc.so", "libc.musl-x86_64.so.1", built)
    return pack(shop, {"demo/ext.abi3.so": built}, tags="cp39-abi3-musllinux_1_2_x86_64")


def for_aarch64(shop, *flags):
    tags = "cp39-abi3-manylinux_2_17_aarch64"
    return wheel(shop, *flags, tags=tags, compiler="aarch64-linux-gnu-gcc")


def free_threaded(shop, function):
    name = "ext.cpython-313t-x86_64-linux-gnu.so"
    return wheel(shop, tags=f"cp313-cp313t-{PLATFORM}", name=name, uses=[function])


def renamed(shop):
    path = wheel(shop, tags="cp39-abi3-linux_x86_64")
    return path.rename(path.with_name(f"demo-1.0-{STABLE}.whl"))


def requires_python(shop):
    members = {"demo/ext.abi3.so": module(shop, "ext.abi3.so", uses=["puts"])}
    return pack(shop, members, tags=STABLE, requires_python="<3.9")


FAULTS = {
    "source left out": (lambda s: wheel(s, uses=["demo_solve"]), "unresolved-symbol", ""),
    "no extension": (
        lambda s: pack(s, {"demo/__init__.py": "from . import ext"}, tags=STABLE),
        "module-not-found",
        "auditwheel",
    ),
    "one module lost": (without_one_module, "module-not-found", ""),
    "glibc's function": (lambda s: for_musl(s, "backtrace"), "libc-mismatch", ""),
    "free-threaded": (lambda s: free_threaded(s, "PyType_GetBaseByToken"), "wheel-tag", ""),
    "Windows module": (for_windows, "wheel-tag", ""),
    "renamed": (renamed, "wheel-tag", ""),
    "Requires-Python": (requires_python, "wheel-tag", ""),
    "later suffix": (lambda s: wheel(s, name="ext.abi3t.so"), "wheel-tag", ""),
    "page size": (lambda s: for_aarch64(s, "-Wl,-z,max-page-size=4096"), "page-size", ""),
    "processor": (lambda s: wheel(s, "-Wl,-z,x86-64-v3"), "cpu-level", "auditwheel"),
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
    "none-any": (lambda s: wheel(s, tags="py3-none-any", name="ext.so"), "wheel-tag", "auditwheel"),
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
    severity = "warning" if cause in ("page-size", "cpu-level") else "error"
    assert main([str(path), "--strict", "--python", sys.executable]) == 1
    assert f"{severity}[{cause}]" in capsys.readouterr().out
    assert objections(path) == peers.split()


@pytest.mark.parametrize(
    "build",
    [wheel, for_aarch64, lambda s: for_musl(s, "puts"), lambda s: free_threaded(s, "PyList_New")],
)
def test_nobody_objects_to_a_sound_wheel(shop, build):
    path = build(shop)
    assert main([str(path), "--strict", "--python", sys.executable]) == 0
    assert objections(path) == []


def objections(path):
    """`auditwheel show` objects by failing, or by finding that only a weaker tag is true."""
    show, audit = (
        subprocess.run([sys.executable, "-m", *tool, path], capture_output=True, text=True)
        for tool in (["auditwheel", "show"], ["abi3audit"])
    )
    said = re.search(r'platform tag: "(\w+)"', " ".join(show.stdout.split()))
    claimed = PlatformTag.parse(path.stem.rpartition("-")[2])
    is_true = claimed and said and () < PlatformTag.parse(said[1]).libc <= claimed.libc
    return ["auditwheel"] * (not is_true) + ["abi3audit"] * bool(audit.returncode)
