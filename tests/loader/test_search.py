import os

import pytest

from tests.formats.writer import NODEFLIB, Library
from tests.loader.oracle import Case, cases

A = Library(soname="liba.so", defines=["f"])
EMPTY = Library(soname="liba.so")
MIDDLE = Library(["liba.so"])
ABSENT = "liba.so: cannot open shared object file: No such file or directory"
HOST_RPATH = ("-no-pie", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/b:$ORIGIN/c")
HOST_RUNPATH = ("-Wl,--enable-new-dtags,-rpath,$ORIGIN/b",)
BOTH = {"a/liba.so": A, "b/liba.so": A}


def module(**fields):
    return {"m.so": Library(**{"needs": ["liba.so"], "uses": ["f"], **fields})}


def path(value):
    return {"LD_LIBRARY_PATH": value}


ORDER = {
    "own folder is not searched": Case(ABSENT, module() | {"liba.so": A}),
    "rpath before the variable": Case("a/liba.so", module(rpath="a") | BOTH, variables=path("b")),
    "variable before runpath": Case("b/liba.so", module(runpath="a") | BOTH, variables=path("b")),
    "runpath before the system": Case(
        "a/libm.so.6", {"m.so": Library(["libm.so.6"], runpath="a"), "a/libm.so.6": EMPTY}
    ),
    "the system comes last": Case("/libm.so.6", {"m.so": Library(["libm.so.6"])}),
    "first file wins without the symbol": Case(
        "undefined symbol: f", module(rpath="a:b") | {"a/liba.so": EMPTY, "b/liba.so": A}
    ),
    "rpath is inherited": Case(
        "a/liba.so", module(needs=["libb.so"], rpath="a") | BOTH | {"a/libb.so": MIDDLE}
    ),
    "runpath is not inherited": Case(
        ABSENT, module(needs=["libb.so"], runpath="a") | BOTH | {"a/libb.so": MIDDLE}
    ),
    "only the first requester passes its rpath on": Case(
        ABSENT,
        module(needs=["c/one.so", "c/two.so"])
        | {"c/one.so": Library(["c/mid.so"]), "c/two.so": Library(["c/mid.so"], rpath="a")}
        | {"c/mid.so": MIDDLE, **BOTH},
    ),
    "an empty runpath cuts the chain": Case(
        ABSENT, module(rpath="a", runpath="") | BOTH, host=HOST_RPATH
    ),
    "the chain passes an ancestor with runpath": Case(
        "a/liba.so",
        module(needs=["c/top.so"], rpath="a")
        | {"c/top.so": Library(["c/mid.so"], rpath="b", runpath="b"), "c/mid.so": MIDDLE, **BOTH},
    ),
    "the executable's rpath helps": Case("b/liba.so", module() | BOTH, host=HOST_RPATH),
    "the executable's runpath does not": Case(ABSENT, module() | BOTH, host=HOST_RUNPATH),
    "a caller's runpath serves only the name it opens": Case(
        ABSENT, {"b/libb.so": MIDDLE, **BOTH}, ("libb.so",), HOST_RUNPATH
    ),
    "semicolons split the variable": Case("b/liba.so", module() | BOTH, variables=path("c;b")),
    "an empty entry is here": Case("liba.so", module(runpath="a:") | {"liba.so": A}),
    "an empty variable has no entry": Case(ABSENT, module() | {"liba.so": A}, variables=path("")),
    "an empty rpath has no entry": Case(ABSENT, module(rpath="") | {"liba.so": A}),
    "nodeflib hides the system": Case(
        "libm.so.6: cannot open", {"m.so": Library(["libm.so.6"], flags=NODEFLIB)}
    ),
    "nodeflib keeps what is loaded": Case(
        "loads", {"m.so": Library(["libc.so.6"], flags=NODEFLIB)}
    ),
    "nodeflib is not inherited": Case(
        "/libm.so.6",
        {"m.so": Library(["./b.so"], flags=NODEFLIB), "b.so": Library(["libm.so.6"])},
    ),
    "a loop ends its list": Case(ABSENT, module(rpath="c:a") | BOTH | {"c/liba.so": "liba.so"}),
    "a loop spares the next list": Case(
        "b/liba.so", module(rpath="c:a") | BOTH | {"c/liba.so": "liba.so"}, variables=path("b")
    ),
    "a dangling link is passed": Case("a/liba.so", module(rpath="c:a") | BOTH | {"c/liba.so": "x"}),
    "a name that is too long": Case("File name too long", module(needs=["./" + "x" * 300])),
}

REUSE = {
    "by soname, though it is local": Case("loads", module() | BOTH, ("a/liba.so", "./m.so")),
    "by soname, though it lacks the symbol": Case(
        "undefined symbol: f",
        module(rpath="a") | {"a/liba.so": A, "b/other.so": EMPTY},
        ("b/other.so", "./m.so"),
    ),
    "of what a sibling brought in": Case(
        "a/liba.so",
        module(needs=["liba.so", "c/mid.so"], runpath="a") | BOTH | {"c/mid.so": MIDDLE},
    ),
    "of the executable's own library": Case(
        "undefined symbol: f", module(needs=["libc.so.6"], rpath="a") | {"a/libc.so.6": A}
    ),
    "not by base name": Case(
        ABSENT, module() | {"a/liba.so": Library(defines=["f"])}, ("a/liba.so", "./m.so")
    ),
    "by inode": Case(
        "loads",
        module(needs=["libb.so"], rpath="a") | BOTH | {"a/libb.so": "liba.so"},
        ("a/liba.so", "./m.so"),
    ),
    "not of a copy": Case("b/liba.so", BOTH, ("a/liba.so", "b/liba.so")),
    "not of what a failed load mapped": Case(
        ABSENT,
        module() | BOTH | {"bad.so": Library(["liba.so"], uses=["g"], rpath="a")},
        ("./bad.so", "./m.so"),
    ),
    "of the module, in a cycle": Case(
        "loads",
        module(soname="libtop.so", rpath="a") | {"a/liba.so": Library(["libtop.so"], ["f"])},
    ),
    "of the executable, for an empty name": Case("loads", {"m.so": Library([""])}),
    "of the kernel's library": Case("loads", {"m.so": Library(["linux-vdso.so.1"])}),
    "not of the executable's file": Case("cannot dynamically load", {"m.so": Library(["./host"])}),
}

TOKENS = {
    "origin": Case("a/liba.so", module(runpath="${ORIGIN}/a") | BOTH),
    "origin is beside the link": Case(
        "a/liba.so",
        {"m.so": "c/m.so", "c/m.so": module(runpath="$ORIGIN/a")["m.so"], "a/liba.so": A},
    ),
    "origin is its owner's": Case(
        "./a/liba.so",
        module(needs=["c/mid.so"], rpath="$ORIGIN/a") | BOTH | {"c/mid.so": MIDDLE},
    ),
    "origin in the variable": Case("b/liba.so", module() | BOTH, variables=path("$ORIGIN/b")),
    "origin in a needed name": Case("a/liba.so", module(needs=["$ORIGIN/a/liba.so"]) | BOTH),
    "origin in the path that is opened": Case("a/liba.so", BOTH, ("$ORIGIN/a/liba.so",)),
    "unknown tokens are text": Case(
        "$ORIGINAL/$X/liba.so", module(rpath="$ORIGINAL/$X") | {"$ORIGINAL/$X/liba.so": A}
    ),
    "dots leave a link by its target": Case(
        "link/../liba.so", module(rpath="link/..") | BOTH | {"a/deep": None, "link": "a/deep"}
    ),
    "dots fail after a missing folder": Case(ABSENT, module(rpath="gone/../a") | BOTH),
    "a name with a slash is not searched": Case(
        "x/liba.so: cannot open", module(needs=["x/liba.so"], rpath="a") | {"a/x/liba.so": A}
    ),
}


@cases(ORDER)
def test_search_order(check, case):
    check(case)


@cases(REUSE)
def test_reuse(check, case):
    check(case)


@cases(TOKENS)
def test_tokens_and_links(check, case):
    check(case)


def test_a_relative_entry_that_is_a_file(rig):
    rig.lay_out(module(rpath="m.so:a") | BOTH)
    assert rig.agree().error in (ABSENT, None)  # glibc 2.41 goes on


def test_built_in_tokens(rig):
    libs = ("lib", "lib64", f"lib/{os.uname().machine}-linux-gnu")
    platforms = (os.uname().machine, "haswell", "xeon_phi")
    rig.lay_out({f"{lib}/{name}/liba.so": A for lib in libs for name in platforms})
    rig.lay_out(module(rpath="$LIB/${PLATFORM}"))
    assert rig.agree().verdict == "loads"


def test_processor_subfolders_in_order(rig):
    levels = [f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4, 5)]
    legacy = ["tls", "x86_64", "haswell", "avx512_1", "tls/x86_64", "tls/haswell/avx512_1/x86_64"]
    rig.lay_out(module(rpath="a") | {f"a/{sub}/liba.so": A for sub in [*levels, *legacy, "."]})
    taken = []
    while (answer := rig.agree()).verdict == "loads":
        taken += answer.loaded - {"./m.so"}
        os.remove(taken[-1])
    assert len(taken) > 1
    assert taken[-1] == "a/liba.so"


def test_an_unreadable_file_is_passed(rig):
    rig.lay_out(module(rpath="a:b") | BOTH)
    os.chmod("a/liba.so", 0)
    if os.access("a/liba.so", os.R_OK):
        pytest.skip("root can read every file")
    assert "b/liba.so" in rig.agree().loaded


def test_a_failure_lists_the_places_tried(rig):
    rig.lay_out(module(rpath="a") | {"a/liba.so": Library(machine="i686")})
    rig.agree(LD_LIBRARY_PATH="/nowhere")
    trail = [(step.route.way, step.place, step.remark) for step in rig.load.failures[0].trail]
    assert trail[:3] == [
        ("RPATH", "a", "skipped, 32-bit"),
        ("LD_LIBRARY_PATH", "/nowhere", "no such folder"),
        ("ld.so.cache", "/etc/ld.so.cache", ""),
    ]
