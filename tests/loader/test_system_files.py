"""ld.so.cache, the default folders and ld.so.preload, in a small root of our own."""

import os
import re
import shutil

import pytest

from tests.formats.writer import NODEFLIB, Library
from tests.loader.oracle import GLIBC, Case, Rig, cases

A = Library(soname="liba.so.1", defines=["f"])
ABSENT = "cannot open shared object file"
LISTED = {"/etc/ld.so.conf": b"/opt/one\n/opt/two\n"}


def module(name="liba.so.1", **fields):
    return {"m.so": Library([name], uses=["f"], **fields)}


@pytest.fixture
def rig(shop, programs, readers):
    root = shop.root / "root"
    for path in re.findall(r"/\S+", shop.run("ldd", programs.host(GLIBC, ()))):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    rig = Rig(programs, GLIBC._replace(root=str(root)), readers["index"])
    rig.lay_out(LISTED)
    return rig


def write_cache(rig, shop, *options):
    ldconfig = shutil.which("ldconfig", path=f"{os.defpath}:/sbin:/usr/sbin")
    shop.run(ldconfig, "-X", "-r", rig.platform.root, *options)


CACHED = {
    "a listed folder": Case("/opt/two/liba.so.1", module() | {"/opt/two/liba.so.1": A}),
    "the first listed": Case(
        "/opt/one/liba.so.1", module() | {"/opt/one/liba.so.1": A, "/opt/two/liba.so.1": A}
    ),
    "before the default folders": Case(
        "/opt/two/liba.so.1", module() | {"/usr/lib/liba.so.1": A, "/opt/two/liba.so.1": A}
    ),
    "after runpath": Case(
        "a/liba.so.1", module(runpath="a") | {"a/liba.so.1": A, "/opt/two/liba.so.1": A}
    ),
    "not by file name": Case(ABSENT, module("libb.so") | {"/opt/one/libb.so": A}),
    "digits as numbers": Case("/liba.so.1", module("liba.so.01") | {"/opt/one/liba.so.1": A}),
    "ten is not one": Case(ABSENT, module("liba.so.10") | {"/opt/one/liba.so.1": A}),
    "another machine's entry": Case(
        "/opt/two/liba.so.1",
        module()
        | {"/opt/one/liba.so.1": Library(soname="liba.so.1", machine="i686")}
        | {"/opt/two/liba.so.1": A},
    ),
    "the best level": Case(
        "loads",
        module()
        | {f"/opt/two/glibc-hwcaps/x86-64-v{n}/liba.so.1": A for n in (2, 3, 9)}
        | {"/opt/one/liba.so.1": A},
    ),
    "a legacy subfolder": Case(
        "loads", module() | {"/opt/two/tls/liba.so.1": A, "/opt/one/liba.so.1": A}
    ),
    "an absolute link": Case(
        "/opt/one/liba.so.1", module() | {"/opt/one/liba.so.1": "/srv/a", "/srv/a": A}
    ),
    "nodeflib keeps other folders": Case(
        "loads", module(flags=NODEFLIB) | {"/opt/one/liba.so.1": A}
    ),
    "nodeflib drops the default ones": Case(
        "fails",
        module(flags=NODEFLIB, rpath="a") | {f"/usr/lib{n}/liba.so.1": A for n in ("", "64")},
    ),
    "a listed preload": Case(
        "loads",
        {"m.so": Library(uses=["f"]), "/opt/one/liba.so.1": A}
        | {"/etc/ld.so.preload": b"# libc.so.6\ngone.so liba.so.1\n"},
    ),
    "a preload in a comment": Case(
        "undefined symbol",
        {"m.so": Library(uses=["f"]), "/opt/one/liba.so.1": A}
        | {"/etc/ld.so.preload": b"# liba.so.1\n"},
    ),
}


@cases(CACHED)
def test_with_a_cache(rig, shop, case):
    rig.lay_out(case.files)
    write_cache(rig, shop)
    rig.check(case._replace(files={}))


@pytest.mark.parametrize("layout", ["new", "compat", "old"])
def test_each_layout(rig, shop, layout):
    rig.lay_out(module() | {"/opt/one/liba.so.1": A})
    write_cache(rig, shop, "-c", layout)
    assert rig.agree().verdict == "loads"


def test_a_stale_entry_gives_way_only_to_the_default_folders(rig, shop):
    rig.lay_out(module() | {"/opt/one/liba.so.1": A, "/opt/two/liba.so.1": A})
    write_cache(rig, shop)
    os.remove(f"{rig.platform.root}/opt/one/liba.so.1")
    assert ABSENT in rig.agree().error
    rig.lay_out({"/usr/lib/liba.so.1": A, "/usr/lib64/liba.so.1": A})
    assert rig.agree().verdict == "loads"


@pytest.mark.parametrize("cache", [None, b"", b"glibc-ld.so.cache1.1" + b"\xff" * 99, b"junk" * 99])
def test_without_a_usable_cache_the_list_means_nothing(rig, cache):
    rig.lay_out(module() | {"/opt/one/liba.so.1": A, "/usr/local/lib/liba.so.1": A})
    rig.lay_out({} if cache is None else {"/etc/ld.so.cache": cache})
    assert ABSENT in rig.agree().error
