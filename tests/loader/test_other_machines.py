import pytest

from tests.formats import writer
from tests.formats.writer import Library, Need, Symbol, Use, use
from tests.loader.oracle import AARCH64, GLIBC, I686, MUSL, Case, Rig, cases

A = Library(soname="liba.so", defines=["f"])
BOTH = {"a/liba.so": A, "b/liba.so": A}
ABSENT = "Error loading shared library liba.so: No such file or directory (needed by ./m.so)"
UNDEFINED = "Error relocating ./m.so: f: symbol not found"
LAZY = ("lazy ./m.so",)


def module(**fields):
    return {"m.so": Library(**{"needs": ["liba.so"], "uses": ["f"], **fields})}


def provided(*defines, **fields):
    return module(rpath="a") | {"a/liba.so": Library(defines=list(defines), **fields)}


def alone(*uses, **fields):
    return {"m.so": Library(uses=list(uses), **fields)}


ON_MUSL = {
    "the variable comes first": Case(
        "b/liba.so", module(rpath="a") | BOTH, variables={"LD_LIBRARY_PATH": "c\nb"}
    ),
    "semicolons do not split": Case(ABSENT, module() | BOTH, variables={"LD_LIBRARY_PATH": "c;b"}),
    "runpath is inherited": Case(
        "b/liba.so",
        module(needs=["./mid.so"], rpath="a", runpath="b")
        | BOTH
        | {"mid.so": Library(["liba.so"])},
    ),
    "empty entries are nothing": Case(ABSENT, module(rpath=":a:") | {"liba.so": A}),
    "origin": Case("./a/liba.so", module(rpath="$ORIGIN/a") | BOTH),
    "another token voids the list": Case(ABSENT, module(rpath="a:$LIB") | BOTH),
    "a soname means nothing": Case(ABSENT, module() | BOTH, ("a/liba.so", "./m.so")),
    "glibc's names mean musl": Case(
        "loads", {"m.so": Library(["libc.so.6", "libm.so.6", "libdl.so.2"])}
    ),
    "but not its loader's": Case(
        "ld-linux-x86-64.so.2: No such", {"m.so": Library(["ld-linux-x86-64.so.2"])}
    ),
    "a second C library is dropped": Case(UNDEFINED, provided("f", "stdin", "__libc_start_main")),
    "the first file is final": Case(
        "Exec format error", module(rpath="a:b") | BOTH | {"a/liba.so": b"text"}
    ),
    "even another class": Case("Exec format error", provided(machine="i686")),
    "a loop": Case("Symbolic link loop", module(rpath="a:b") | BOTH | {"a/liba.so": "liba.so"}),
    "a folder": Case("Is a directory", module(rpath="a") | {"a/liba.so": None}),
    "the module is relocated first": Case(UNDEFINED, provided(uses=["g"])),
    "calls come before data": Case(UNDEFINED, alone("g", use("f", "call"))),
    "requirements are ignored": Case("loads", alone(requires=[Need("gone.so", "V1")])),
    "old versions are invisible": Case(UNDEFINED, provided(Symbol("f", "V1", default=False))),
    "even its own": Case(UNDEFINED, alone(Use(Symbol("f", "V1", default=False)))),
    "an IFUNC is invisible": Case(UNDEFINED, provided(Symbol("f", type=10))),
    "hidden symbols bind": Case("loads", provided(Symbol("f", visibility=writer.HIDDEN))),
    "absolute zero does not": Case(
        UNDEFINED, provided(Symbol("f", section=writer.ABSOLUTE, value=0))
    ),
    "initial exec at any size": Case(
        "t: initial-exec TLS resolves to dynamic definition in ./m.so",
        alone(Use(Symbol("t", type=writer.TLS, value=0), "initial exec"), tls=4),
    ),
    "flags mean nothing": Case(
        "loads", alone(flags=writer.NOOPEN | writer.PIE, filters=["gone.so"], stack=7)
    ),
    "a lazy address waits": Case("loads", alone("f"), LAZY, variables={"LD_BIND_NOW": "1"}),
    "lazy data does not": Case(UNDEFINED, alone(use("f", "data")), LAZY),
    "no hash table": Case("crashes", provided("f", hashes=())),
    "glibc's large-file names": Case("loads", alone("fopen64", "mmap64")),
}


@cases(ON_MUSL)
def test_musl(shop, programs, readers, case):
    Rig(programs, MUSL, readers["index"]).check(case)


def test_a_glibc_build_on_musl(shop, programs):
    resolver = "static void g() {} static void *r() { return g; }"
    shop.library(
        "a.so", resolver + 'static void f() __attribute__((ifunc("r"))); void h() { f(); }'
    )
    shop.library(
        "b.so",
        '#include <stdio.h>\nvoid f(int n) { printf("%d", n); }',
        "-O",
        "-D_FORTIFY_SOURCE=2",
    )
    shop.library("c.so", 'void f() { puts(""); }')
    rig = Rig(programs, MUSL)
    assert "unsupported relocation type" in rig.agree("./a.so").error
    assert "__printf_chk: symbol not found" in rig.agree("./b.so").error
    assert rig.agree("./c.so").verdict == "loads"


def test_packed_relocations_on_musl(shop, programs):
    shop.library("m.so", "", "-Wl,-z,pack-relative-relocs", compiler="musl-gcc")
    assert Rig(programs, MUSL).agree().verdict in ("crashes", "loads")  # 1.2.4 learned of them


@pytest.mark.parametrize("platform", [AARCH64, I686], ids=["aarch64", "i686"])
def test_cross_compiled_libraries(shop, programs, readers, platform):
    def build(name, source, *flags):
        shop.library(name, source, *flags, compiler=platform.compiler[0])

    script = (
        shop.write("versions", "V1 { global: *; };"),
        shop.write("others", "V2 { global: *; };"),
    )
    provider = "int f(void) { return 1; } __thread int t;"
    user = "extern __thread int t; int g(void) { return f() + t + puts(0); }"
    build("a/liba.so", provider, f"-Wl,--version-script={script[0]}")
    build("b/liba.so", provider, f"-Wl,--version-script={script[1]}")
    build("m.so", user, "-La", "-la")
    build("unlinked.so", user)
    build(
        "tls.so", "__thread char t[9000]; char f(void) { return t[1]; }", "-ftls-model=initial-exec"
    )
    shop.library("native.so", "", compiler=GLIBC.compiler[0])
    rig = Rig(programs, platform, readers["index"])
    assert rig.agree(LD_LIBRARY_PATH="a").verdict == "loads"
    assert "version `V1' not found" in rig.agree(LD_LIBRARY_PATH="b").error
    assert "undefined symbol" in rig.agree("./unlinked.so").error
    assert "static TLS" in rig.agree("./tls.so").error
    assert rig.agree("./native.so").verdict == "fails"
