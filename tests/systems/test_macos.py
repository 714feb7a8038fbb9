"""Causes and fixes for macOS' files and wheels, each beside a sound look-alike."""

import struct

import pytest

import symcheck
from tests.cli.running import run
from tests.systems.apple import ARM, bundle, dylib, fat
from tests.wheels.building import found, pack

EXT = "demo/_ext.cpython-311-darwin.so"
VENDORED = "demo/.dylibs/liba.dylib"
TO_VENDORED = ("-rpath", "@loader_path/.dylibs")


def wheel(shop, *files, platform=ARM, source="from . import _ext", **options):
    members = {str(file.relative_to(shop.root)): file for file in files}
    return pack(
        shop, {"demo/__init__.py": source, **members}, tags=f"cp311-cp311-{platform}", **options
    )


def vendoring(shop, *flags):
    library = dylib(shop, VENDORED)
    return bundle(shop, EXT, library, *flags, uses=["helper", "PyList_New"]), library


def test_a_sound_wheel_loads_and_says_what_is_assumed(shop):
    report = symcheck.check(wheel(shop, *vendoring(shop, *TO_VENDORED)))
    assert (found(report), {result.verdict for result in report.results}) == ([], {"loads"})
    assert "libSystem" in " ".join(line for result in report.results for line in result.assumes)


def test_a_library_that_no_run_path_reaches(shop):
    report = symcheck.check(wheel(shop, *vendoring(shop)))
    assert found(report) == [("error", "library-unreachable")]
    assert "install_name_tool" in str(report) and "patchelf" not in str(report)
    mended = bundle(
        shop, EXT, VENDORED, *report.findings[0].fix.link_flags[0].split(",")[1:], uses=["helper"]
    )
    assert symcheck.check(wheel(shop, mended, shop.root / VENDORED)).ok


def test_a_library_of_homebrews(shop):
    module = bundle(shop, EXT, dylib(shop, "build/libomp.dylib"), uses=["helper"])
    report = symcheck.check(wheel(shop, module))
    assert found(report) == [("error", "library-not-found")]
    assert "brew install libomp" in str(report)


def test_a_symbol_that_the_vendored_library_lacks(shop):
    module, _ = vendoring(shop, *TO_VENDORED)
    (finding,) = symcheck.check(wheel(shop, module, dylib(shop, VENDORED, defines=[]))).findings
    assert (finding.severity, [symbol.name for symbol in finding.symbols]) == ("error", ["helper"])


@pytest.mark.parametrize(
    ("name", "is_ok"), [("my_kernel", False), ("strlen", True), ("objc_msgSend", True)]
)
def test_a_flat_import(shop, name, is_ok):
    assert symcheck.check(wheel(shop, bundle(shop, EXT, uses=[name]))).ok == is_ok


@pytest.mark.parametrize(
    ("tag", "minimum", "is_error"),
    [
        ("11_0", "11.3", False),
        ("11_0", "12.0", True),
        ("10_13", "10.13", False),
        ("10_13", "10.14", True),
    ],
)
def test_a_minimum_above_the_tag(shop, tag, minimum, is_error):
    module = bundle(shop, EXT, arch="x86_64", minimum=minimum)
    report = symcheck.check(wheel(shop, module, platform=f"macosx_{tag}_x86_64"))
    assert (("error", "os-version") in found(report), report.ok) == (is_error, not is_error)


def test_a_new_tag_keeps_every_kind_of_mac(shop):
    module = bundle(shop, EXT, arch="x86_64", minimum="10.14")
    built = wheel(shop, module, platform="macosx_10_9_x86_64.macosx_10_9_universal2")
    (finding,) = (f for f in symcheck.check(built).findings if f.cause == "os-version")
    (command,) = finding.fix.alternatives[0].commands
    assert "=macosx_10_14_x86_64.macosx_10_14_universal2 " in command


@pytest.mark.parametrize(("release", "expected"), [("11", [("error", "os-version")]), ("13", [])])
def test_a_function_that_is_newer_than_the_tag(shop, release, expected):
    module = bundle(shop, EXT, uses=["mkfifoat"], system=["mkfifoat"])
    assert (
        found(symcheck.check(wheel(shop, module, platform=f"macosx_{release}_0_arm64"))) == expected
    )


def test_a_file_that_was_edited_after_it_was_signed(shop):
    module = bundle(shop, EXT, "-rpath", "/build")
    module.write_bytes(module.read_bytes().replace(b"/build", b"/other"))
    report = symcheck.check(wheel(shop, module))
    assert ("error", "code-signature") in found(report) and "codesign" in str(report)


def test_both_halves_of_a_universal_wheel_are_loaded(shop):
    def report(**intel):
        slices = bundle(shop, "a/_ext.so"), bundle(shop, "b/_ext.so", arch="x86_64", **intel)
        return symcheck.check(
            wheel(shop, fat(shop, EXT, *slices), platform="macosx_11_0_universal2")
        )

    assert report().ok and not report(uses=["my_kernel"]).ok


def test_a_script_loads_in_its_own_order(shop):
    bundle(shop, "late.so", dylib(shop, "away/liba.dylib"), uses=["helper"])
    bundle(shop, "away/early.so", "away/liba.dylib", "-rpath", "@loader_path")
    for source, is_ok in (("import away.early, late", True), ("import late, away.early", False)):
        assert symcheck.check(shop.write("main.py", source), platform=ARM).ok == is_ok


def test_a_bare_file_points_to_the_platform(shop):
    done = run(bundle(shop, "ext.so"))
    assert (
        done.returncode == 1 and "wrong-architecture" in done.stdout and "--platform" in done.stdout
    )
    assert run("ext.so", "--platform", ARM).returncode == 0


def test_show_graph_and_since(shop):
    module, library = vendoring(shop, *TO_VENDORED)
    old = wheel(shop, module, library, bundle(shop, "demo/_more.so"))
    assert "liba.dylib" in run("show", old, python=None).stdout
    assert str(library.name) in run("graph", module, "--platform", ARM).stdout
    new = wheel(shop, module, library, version="2.0")
    assert found(symcheck.check(new, since=old)) == [("warning", "regression")]


def test_repair_refuses_what_it_cannot_patch(shop):
    done = run("repair", wheel(shop, *vendoring(shop)), "-o", "out/")
    assert done.returncode == 2 and "only ELF files" in done.stderr
    assert not (shop.root / "out").exists()


@pytest.mark.parametrize("name", ["/build/liba.dylib", "liba.dylib"])
def test_an_install_name_that_leads_nowhere(shop, name):
    def report(name):
        library = dylib(shop, "demo/liba.dylib", name=name)
        return symcheck.check(wheel(shop, bundle(shop, EXT, library, uses=["helper"]), library))

    (finding,) = report(name).findings
    assert f"-change {name} @loader_path/liba.dylib " in finding.fix.commands[1]
    assert report("@loader_path/liba.dylib").findings == []


@pytest.mark.parametrize(
    ("name", "is_ok"),
    [
        ("dgemm_", True),
        ("solve", False),
        ("_ZNSt3__14coutE", True),
        ("_ZNSt7__cxx114listIiE4sortEv", False),
    ],
)
def test_a_flat_import_beside_a_library_of_the_systems(shop, name, is_ok):
    path = "/System/Library/Frameworks/Accelerate.framework/Versions/A/Accelerate"
    module = bundle(shop, EXT, dylib(shop, "build/Accelerate", name=path), uses=[name])
    assert symcheck.check(wheel(shop, module)).ok == is_ok


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("compress2", "loads"), ("compress_block", "fails"), ("zmq_send", "fails")],
)
def test_a_flat_import_that_only_starts_as_zlibs_do(shop, name, verdict):
    report = symcheck.check(wheel(shop, bundle(shop, EXT, uses=[name])))
    assert report.results[0].verdict == verdict


@pytest.mark.parametrize(
    ("on_arm", "on_intel", "expected"),
    [
        ([], ["lost"], [" (on x86_64)"]),
        (["lost"], [], [" (on arm64)"]),
        (["lost"], ["gone"], [" (on arm64)", " (on x86_64)"]),
        (["lost"], ["lost"], [""]),
    ],
)
def test_a_fault_in_one_slice_names_it(shop, on_arm, on_intel, expected):
    arm = bundle(shop, "a/_ext.so", uses=on_arm)
    both = fat(shop, EXT, arm, bundle(shop, "b/_ext.so", arch="x86_64", uses=on_intel))
    report = symcheck.check(wheel(shop, both, platform="macosx_11_0_universal2"))
    assert sorted("".join(f.message.partition(" (on ")[1:]) for f in report.findings) == expected


@pytest.mark.parametrize(("sdk", "is_refused"), [("26.0", False), ("27.0", True)])
def test_a_string_pool_that_strip_has_misaligned(shop, sdk, is_refused):
    built = bundle(shop, EXT, sdk=sdk, minimum="12.0")
    assert symcheck.check(built, platform="macosx_27_0_arm64", python_version="3.11").ok
    content = bytearray(built.read_bytes())
    command = content.index(struct.pack("<II", 2, 24))  # LC_SYMTAB
    struct.pack_into(
        "<I", content, command + 16, struct.unpack_from("<I", content, command + 16)[0] - 4
    )
    report = symcheck.check(shop.write(EXT, bytes(content)), platform="macosx_27_0_arm64")
    assert ("not aligned to 8 bytes" in str(report)) == is_refused


def test_the_message_about_a_string_pool():
    text = (
        "ImportError: dlopen(/p/m.so, 0x0002): tried: '/p/m.so' (mis-aligned LINKEDIT string pool)"
    )
    assert "llvm-strip" in symcheck.explain(text, text_only=True).findings[0].fix.summary


def test_a_path_of_the_build_machine_that_dyld_matches_once_loaded(shop):
    helper = dylib(shop, "demo/libhelp.dylib", name="/build/libhelp.dylib")
    near = dylib(shop, "near.dylib", name="@loader_path/libhelp.dylib")
    plugin = dylib(shop, "demo/libplug.dylib", helper, defines=["plug"], uses=["helper"])
    report = symcheck.check(wheel(shop, bundle(shop, EXT, near, uses=["helper"]), helper, plugin))
    assert found(report) == [("note", "undeclared-dependency")]
    assert "install_name_tool -change /build/libhelp.dylib @loader_path/" in str(report)


def test_a_path_of_homebrews_for_which_dyld_takes_the_systems(shop):
    lzma = dylib(shop, "build/liblzma.dylib", name="/usr/local/opt/xz/lib/liblzma.5.dylib")
    report = symcheck.check(wheel(shop, bundle(shop, EXT, lzma, uses=["helper"], sdk="12.0")))
    assert found(report) == [("note", "undeclared-dependency")] and "SONAME" not in str(report)


def test_a_command_for_a_member_unpacks_the_wheel(shop):
    packed = wheel(shop, *vendoring(shop))
    fix = symcheck.check(packed).findings[0].fix
    (commands,) = (one.commands for one in (fix, *fix.alternatives) if one.commands)
    assert commands[0] == f"python -m wheel unpack -d unpacked {packed}"
    assert f" unpacked/demo-1.0/{EXT} " in commands[1] and " pack " in commands[2]
