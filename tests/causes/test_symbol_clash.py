"""Each module here dies unless its call gets to its own function."""

import pytest

import symcheck
from symcheck.checks.core.file import check_file
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from tests.causes.programs import GLOBALLY, package, private_library, works
from tests.causes.support import defining, text_of
from tests.wheels.building import ORIGIN

THEIRS = "int size(void) { return 1; }"
OURS = "int size(void) { return 2; }"
INSIST = "if (size() != 2) __builtin_trap()"


def findings(path, env, *after):
    return symcheck.check(path, env.python, after).findings


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_function_loses_to_a_global_module(shop, env, style):
    package(shop, env, "big", THEIRS, "", f"-Wl,--hash-style={style}", init=GLOBALLY)
    path = package(shop, env, "small", OURS, INSIST)
    assert not works(env, "import big, small")
    (finding,) = findings(path, env, "big")
    with open_session(options := Options(str(env.python), ("big",), reader="lief")) as session:
        assert check_file(session, str(path), options).findings[0].symbols == finding.symbols
    assert (finding.cause, finding.severity) == ("symbol-clash", "warning")
    assert [symbol.name for symbol in finding.symbols] == ["size"]
    assert "big/_m" in text_of(finding)

    assert finding.fix.summary == "import it before `big`"
    assert works(env, "import small, big")
    assert not findings(path, env)
    shop.rebuild(path, finding.fix.alternatives[0])
    assert works(env, "import big, small")
    assert not findings(path, env, "big")


@pytest.mark.parametrize("large", ["big", "small"])
def test_one_name_among_thousands(shop, env, large):
    many = "".join(f"int variable_{n};" for n in range(11_000))
    package(shop, env, "big", THEIRS + (many if large == "big" else ""), init=GLOBALLY)
    path = package(shop, env, "small", OURS + (many if large == "small" else ""), INSIST)
    assert [symbol.name for symbol in findings(path, env, "big")[0].symbols] == ["size"]


@pytest.mark.parametrize("name", ["warn", "error"])  # glibc's second one is weak
def test_a_function_loses_to_the_c_library(shop, env, name):
    path = package(shop, env, "scan", f"void {name}(long a, long b, long c) {{}}", f"{name}(7,7,7)")
    assert not works(env, "import scan")
    (finding,) = findings(path, env)
    assert finding.message == f"its own `{name}` loses to the one in `libc.so.6`"
    shop.rebuild(path, finding.fix.alternatives[0])
    assert works(env, "import scan")
    assert not findings(path, env)


def test_a_call_into_its_own_library_goes_astray(shop, env):
    package(shop, env, "big", THEIRS, init=GLOBALLY)
    library = private_library(shop, env, "small/libown.so", OURS, "-Wl,-Bsymbolic")
    path = package(shop, env, "small", "int size(void);", INSIST, library, ORIGIN, files=[library])
    assert not works(env, "import big, small")
    (finding,) = findings(path, env, "big")
    assert finding.message.startswith("`libown.so`'s `size` loses")
    assert (finding.fix.summary, finding.fix.link_flags) == ("import it before `big`", ())
    assert works(env, "import small, big")


@pytest.mark.parametrize(
    ("source", "start", "flags"),
    [
        (OURS, INSIST, ["-Wl,-Bsymbolic"]),
        (f'__attribute__((visibility("protected"))) {OURS}', INSIST, []),
        (f"static {OURS}", INSIST, []),
        (OURS, "", []),
        (f"__attribute__((weak)) {OURS}", "size()", []),
        (OURS, "size()", ["-Wl,--default-symver", "-Wl,-soname,small.so"]),
        ("void *memmem() { return 0; }", 'memmem("a", 1L, "b", 1L)', []),
    ],
    ids=["symbolic", "protected", "static", "never called", "weak", "versioned", "a stand-in"],
)
def test_look_alikes(shop, env, source, start, flags):
    package(shop, env, "big", THEIRS, init=GLOBALLY)
    path = package(shop, env, "small", source, start, *flags)
    assert works(env, "import big, small")
    assert not findings(path, env, "big")


def test_a_module_that_is_not_global_wins_nothing(shop, env):
    package(shop, env, "big", THEIRS)
    path = package(shop, env, "small", OURS, INSIST)
    assert works(env, "import big, small")
    assert not findings(path, env, "big")


def test_one_source_built_into_two_modules(shop, env):
    shared = 'int getpid(void); int count; int size(void) { return count + getpid() + *"text"; }'
    package(shop, env, "big", defining("first", "second") + shared, "first()", init=GLOBALLY)
    path = package(shop, env, "small", shared, "size()")
    assert not findings(path, env, "big")


@pytest.mark.parametrize(
    "names", [[f"f{n}" for n in range(8)], ["inflate", "inflateEnd", "inflateReset"]]
)
def test_two_releases_of_one_library(shop, env, names):
    package(shop, env, "big", defining(*names), "", "-O2", init=GLOBALLY)
    path = package(shop, env, "small", defining(*names), f"{names[0]}()")
    assert not findings(path, env, "big")


def test_two_copies_of_one_library_under_vendored_names(shop, env):
    for name, tag, source in (("big", "0123abcd", THEIRS), ("small", "4567cdef", OURS)):
        library = private_library(shop, env, f"{name}/libgrid-{tag}.so.1", source)
        path = package(shop, env, name, "", "size()", library, ORIGIN, init=GLOBALLY)
    assert not findings(path, env, "big")


def test_templates_and_a_static_cxx_runtime(shop, env):
    source = "#include <vector>\n#include <stdexcept>"
    start = "try { std::vector<int>(3).at(4); } catch (std::exception &) {}"
    options = {"compiler": "g++", "init": GLOBALLY}
    package(shop, env, "big", source, start, "-O1", **options)
    path = package(shop, env, "small", source, start, "-static-libstdc++", **options)
    assert works(env, "import big, small")
    assert not findings(path, env, "big")


def test_a_preload_is_meant_to_win(shop, env, monkeypatch):
    path = package(shop, env, "small", OURS, "size()")
    monkeypatch.setenv("LD_PRELOAD", str(shop.library("hook.so", THEIRS)))
    assert not findings(path, env)


def test_one_distribution_knows_its_own_names(shop, env):
    package(shop, env, "big", THEIRS, init=GLOBALLY)
    source = f"{OURS} int run(void) {{ return size(); }}"
    assert not findings(private_library(shop, env, "big/two.so", source), env, "big")
    assert findings(private_library(shop, env, "other/two.so", source), env, "big")
