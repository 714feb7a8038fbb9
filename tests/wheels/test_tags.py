"""The binaries are held to the tags."""

import shlex
import sys

import pytest
from packaging import tags as real_tags

import symcheck
from symcheck.cli import main
from symcheck.formats.reader import Reader
from symcheck.packages.tags import PlatformTag, Tags
from symcheck.platforms.linux.policy import policy_for
from symcheck.targets.discovery import discover
from symcheck.targets.wheels import suits_machine, suits_python
from tests.toolchain import require
from tests.wheels.building import MACHINE, PYTHON, SUFFIX, found, library, module, pack, verdicts

pytestmark = pytest.mark.skipif(MACHINE != "x86_64", reason="the versions here are x86-64's")

PLATFORM = "manylinux_2_17_x86_64"
OURS = f"{PYTHON}-{PYTHON}"
BROKEN, SKIPPED = ("error", "wheel-tag"), ("note", "wheel-tag")


def check(shop, tags, members):
    return symcheck.check(pack(shop, members, tags=tags))


@pytest.mark.parametrize(
    ("platform", "is_true"),
    [
        ("manylinux1_x86_64", False),
        ("manylinux2014_x86_64.manylinux_2_28_x86_64", False),
        ("manylinux_2_24_x86_64", False),
        ("manylinux_2_25_x86_64", True),
        ("manylinux_2_28_x86_64", True),
        ("linux_x86_64", True),
    ],
)
def test_glibc_versions(shop, platform, is_true):
    built = module(shop, "ext.so", uses=["getrandom", "puts"])  # from glibc 2.25
    report = check(shop, f"{OURS}-{platform}", {"demo/ext.so": built})
    assert found(report) == [BROKEN] * (not is_true)
    for finding in () if is_true else report.findings:
        assert [symbol.name for symbol in finding.symbols] == ["getrandom"]
        assert "--platform-tag=manylinux_2_26_x86_64" in shlex.split(finding.fix.commands[0])


def test_the_cxx_runtime_counts_and_so_do_programs(shop):
    source = shop.write(
        "tool.cc", "#include <string>\nint main(int n, char **) { std::string s(n, 0); }"
    )
    shop.run("g++", source, "-o", "tool")
    report = check(shop, f"py3-none-{PLATFORM}", {"demo-1.0.data/scripts/tool": shop.root / "tool"})
    assert found(report) == [BROKEN, ("warning", "load-forbidden")]  # it is packed with no mode
    assert "GLIBCXX_3.4.21" in str(report)


def test_a_symbol_that_only_some_builds_of_a_library_export(shop):
    stand_in = library(shop, "libz.so.1", defines="uncompress2")
    built = module(shop, "ext.so", stand_in, uses=["uncompress2"])
    report = check(shop, f"{OURS}-{PLATFORM}", {"demo/ext.so": built})
    assert [symbol.name for symbol in report.results[-1].findings[0].symbols] == ["uncompress2"]


@pytest.mark.parametrize(
    ("tags", "names", "expected"),
    [
        (f"{OURS}-{PLATFORM}", [f"ext{SUFFIX}"], []),
        (f"{OURS}-{PLATFORM}", ["ext.abi3.so"], []),
        (f"{OURS}-{PLATFORM}", [f"ext{SUFFIX}", "ext.cpython-38-x86_64-linux-gnu.so"], []),
        (f"{OURS}-{PLATFORM}", ["ext.cpython-38-x86_64-linux-gnu.so"], [BROKEN]),
        (f"{OURS}-{PLATFORM}", [f"ext{SUFFIX.replace('x86_64', 'aarch64')}"], [BROKEN]),
        (f"cp38-cp38-{PLATFORM}", ["ext.cpython-38-x86_64-linux-gnu.so"], []),
        (f"cp38-cp38-{PLATFORM}", [f"ext{SUFFIX}"], [BROKEN]),
        (f"cp313-cp313t-{PLATFORM}", ["ext.cpython-313-x86_64-linux-gnu.so"], [BROKEN]),
        (f"cp39-abi3-{PLATFORM}", ["ext.abi3.so"], []),
        (f"cp39-abi3-{PLATFORM}", [f"ext{SUFFIX}"], [BROKEN]),
        (f"py3-none-{PLATFORM}", ["ext.so"], []),
        (f"py3-none-{PLATFORM}", [f"ext{SUFFIX}"], [BROKEN]),
        ("py3-none-any", ["ext.so"], [BROKEN]),
        (f"{OURS}-manylinux_2_17_aarch64", ["ext.so"], [BROKEN]),
        (f"{OURS}-musllinux_1_2_x86_64", ["ext.so"], [BROKEN]),
        (f"{OURS}-freebsd_14_0_amd64", ["ext.so"], [SKIPPED]),
        (f"pp310-pypy310_pp73-{PLATFORM}", ["ext.pypy310-pp73-x86_64-linux-gnu.so"], [SKIPPED]),
    ],
)
def test_names_and_platforms(shop, tags, names, expected):
    built = module(shop, "ext.so", uses=["puts"])
    report = check(shop, tags, {f"demo/{name}": built for name in names})
    assert [(f.severity, f.cause) for f in report.results[-1].findings] == expected
    assert report.ok == (BROKEN not in expected)


@pytest.mark.parametrize(
    ("compiler", "platform", "expected"),
    [
        ("aarch64-linux-gnu-gcc", "manylinux_2_17_aarch64", [BROKEN]),
        ("aarch64-linux-gnu-gcc", "manylinux_2_28_aarch64", []),
        ("musl-gcc", "musllinux_1_2_x86_64", []),
    ],
)
def test_another_machines_wheel_is_still_held_to_its_policy(shop, compiler, platform, expected):
    require(compiler)
    built = module(shop, "ext.so", uses=["getrandom"], compiler=compiler)
    report = check(shop, f"{OURS}-{platform}", {"demo/ext.so": built})
    assert found(report) == expected
    assert set(verdicts(report).values()) == {"fails" if expected else "loads"}


@pytest.mark.parametrize(
    ("compiler", "platform"),
    [("aarch64-linux-gnu-gcc", "manylinux_2_28_aarch64"), ("musl-gcc", "musllinux_1_2_x86_64")],
)
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["libown.so", "-Wl,-rpath,$ORIGIN"], None),
        (["libown.so"], "library-unreachable"),
        (["-Wl,-rpath,$ORIGIN"], "missing-link"),
    ],
)
def test_another_machines_wheel_is_held_to_itself(shop, compiler, platform, flags, cause):
    require(compiler)
    own = shop.library("libown.so", "void _Z3ownv(void) {}", compiler=compiler)
    built = module(shop, "ext.so", *flags, uses=["_Z3ownv", "puts", "cos"], compiler=compiler)
    report = check(shop, f"{OURS}-{platform}", {"demo/ext.so": built, "demo/libown.so": own})
    assert found(report) == [("error", cause)] * bool(cause)
    assert verdicts(report)["ext.so"] == ("fails" if cause else "loads")


def test_a_helper_for_another_machine_is_only_noted(shop):
    require("aarch64-linux-gnu-gcc")
    members = {
        "demo/attach_x86.so": shop.library("ours.so"),
        "demo/attach_arm.so": shop.library("theirs.so", compiler="aarch64-linux-gnu-gcc"),
    }
    assert found(check(shop, f"{OURS}-{PLATFORM}", members)) == [("note", "wheel-tag")]


def test_another_pythons_wheel_is_held_to_that_pythons_api(shop):
    def checked(*uses):
        return check(
            shop, f"cp38-cp38-{PLATFORM}", {"demo/ext.so": module(shop, "ext.so", uses=uses)}
        )

    report = checked("PyUnicode_AsUnicode")  # gone in 3.12
    assert (found(report), verdicts(report)["ext.so"]) == ([], "loads")
    assert verdicts(checked("forgotten"))["ext.so"] == "fails"
    assert found(checked("PyModule_AddObjectRef")) == [BROKEN]  # new in 3.10


@pytest.mark.parametrize(
    ("abi", "width", "is_true"),
    [("m", 2, True), ("m", 4, False), ("mu", 4, True), ("mu", 2, False)],
)
def test_unicode_width(shop, abi, width, is_true):
    built = shop.library("ext.so", f"void initext(void) {{ PyUnicodeUCS{width}_FromString(); }}")
    report = check(shop, f"cp27-cp27{abi}-manylinux1_x86_64", {"demo/ext.so": built})
    assert found(report) == [BROKEN] * (not is_true) + [SKIPPED]


def test_a_link_to_libpython(shop):
    name = "python{}.{}".format(*sys.version_info)
    built = module(shop, "ext.so", "-Wl,--no-as-needed", library(shop, f"lib{name}.so.1.0"))
    (finding,) = check(shop, f"{OURS}-{PLATFORM}", {"demo/ext.so": built}).results[-1].findings
    assert (finding.cause, finding.fix.remove_flags) == ("wheel-tag", (f"-l{name}",))


@pytest.mark.parametrize(
    ("oldest", "function", "remedy"),
    [
        ("cp39", "PyLong_FromLong", None),
        ("cp310", "PyModule_AddObjectRef", None),
        ("cp39", "PyModule_AddObjectRef", "--python-tag=cp310"),
        ("cp39", "PyCode_Addr2Line", "-DPy_LIMITED_API=0x03090000"),
        ("cp39", "PyOwn_Function", None),
    ],
)
def test_the_stable_abi(shop, capsys, oldest, function, remedy):
    own = library(shop, "libown.so", defines="PyOwn_Function")
    built = module(shop, "ext.so", own, "-Wl,-rpath,$ORIGIN", uses=[function])
    members = {"demo/ext.abi3.so": built, "demo/libown.so": own}
    wheel = pack(shop, members, tags=f"{oldest}-abi3-{PLATFORM}")
    assert main([str(wheel), "--python", sys.executable]) == bool(remedy)
    text = capsys.readouterr().out
    assert not remedy or ("error[abi3-violation]" in text and function in text and remedy in text)


def test_which_wheels_suit_the_target_is_as_an_installer_has_it():
    target, supported = discover(None, Reader()), set(map(str, real_tags.sys_tags()))
    pythons = ["py2-none", "py3-none", "py38-none", "cp39-abi3", "cp399-abi3", "cp38-cp38", OURS]
    platforms = ["manylinux1_x86_64", "manylinux_2_99_x86_64", "linux_x86_64", "linux_i686"]
    for text in (f"{python}-{platform}" for python in pythons for platform in platforms):
        tags = Tags.parse(text)
        suits = suits_python(target, tags) and suits_machine(target, tags)
        assert suits == (text in supported), text


@pytest.mark.parametrize(
    ("tag", "version", "is_allowed"),
    [
        ("manylinux_2_30_x86_64", "GLIBC_2.30", True),
        ("manylinux_2_30_x86_64", "GLIBC_2.31", False),
        ("manylinux_2_30_x86_64", "GLIBC_2.3.4", True),
        ("manylinux_2_99_x86_64", "GLIBCXX_3.4.99", True),
        ("manylinux_2_28_x86_64", "GLIBC_PRIVATE", False),
        ("manylinux_2_28_x86_64", "OPENSSL_3.0.0", True),
    ],
)
def test_a_tag_that_the_policy_does_not_list(tag, version, is_allowed):
    assert policy_for(PlatformTag.parse(tag)).has_version(version) == is_allowed


def test_a_linux_module_in_a_wheel_for_macos(shop):
    report = check(shop, f"{OURS}-macosx_11_0_arm64", {"demo/ext.so": module(shop, "ext.so")})
    assert [(f.severity, f.cause) for f in report.findings] == [("error", "wrong-architecture")]


@pytest.mark.parametrize(
    ("python", "libc", "is_ok"),
    [("312", "musl", True), ("312", "gnu", False), ("310", "gnu", True)],
)
def test_the_suffix_on_musl(shop, python, libc, is_ok):
    members = {
        f"demo/ext.cpython-{python}-x86_64-linux-{libc}.so": module(
            shop, "ext.so", compiler="musl-gcc"
        )
    }
    assert check(shop, f"cp{python}-cp{python}-musllinux_1_2_x86_64", members).ok == is_ok


@pytest.mark.parametrize(("name", "is_ok"), [("inflateInit2_", True), ("inflate_block", False)])
def test_a_name_that_only_starts_as_zlibs_do(shop, name, is_ok):
    built = module(
        shop, "ext.so", library(shop, "libz.so.1", defines="inflate"), uses=["inflate", name]
    )
    assert check(shop, f"cp38-cp38-{PLATFORM}", {"demo/ext.so": built}).ok == is_ok


def test_a_well_known_library_is_not_blamed_for_a_name_that_is_not_its_own(shop):
    idle = "-Wl,--no-as-needed", library(shop, "libz.so.1", defines="inflate")
    built = module(shop, "ext.so", *idle, uses=["my_kernel"])
    report = check(shop, f"cp38-cp38-{PLATFORM}", {"demo/ext.so": built})
    assert [finding.cause for finding in report.findings] == ["unresolved-symbol"]


@pytest.mark.parametrize(("line", "expected"), [("numpy>=2", []), ("===", ["warning"])])
def test_a_malformed_requirement(shop, line, expected):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so")}, requires=[line])
    assert [finding.severity for finding in symcheck.check(wheel).findings] == expected


def test_pypy_has_its_own_names_for_processors(shop):
    members = {
        "demo/ext.pypy311-pp73-x86-linux-gnu.so": module(
            shop, "ext.so", compiler="i686-linux-gnu-gcc"
        )
    }
    assert check(shop, "pp311-pypy311_pp73-manylinux_2_34_i686", members).ok


@pytest.mark.parametrize("mark", ["DT_X86_64_PLT", "GNU2_TLS"])
def test_a_mark_is_promised_from_the_first_release_that_always_has_it(mark):
    tags = [PlatformTag.parse(f"manylinux_2_{minor}_x86_64") for minor in (42, 43)]
    assert [policy_for(tag).has_version(f"GLIBC_ABI_{mark}") for tag in tags] == [False, True]
