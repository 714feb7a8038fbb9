"""Wheels that an installer refuses, or whose programs and libraries cannot run where they land."""

import os
import subprocess
import sys
import zipfile

import pytest
from packaging import tags
from wheel.wheelfile import WheelFile

import symcheck
from tests.systems.pe_writer import Dll
from tests.wheels.building import MACHINE, MANYLINUX, ORIGIN, SUFFIX, found, library, module, pack

SOURCE, TAG = {"demo/__init__.py": ""}, [("error", "wheel-tag")]
OTHER = "aarch64" if MACHINE == "x86_64" else "x86_64"


def errors(wheel):
    return [(f.severity, f.cause) for f in symcheck.check(wheel).findings if f.severity != "note"]


def paste(fix):
    variables = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", "\n".join(fix.commands)], env=variables, check=True)


def is_taken(text):
    """Whether some CPython on a recent Mac or Linux lists the tag."""
    platforms = [p for machine in ("arm64", "x86_64") for p in tags.mac_platforms((26, 0), machine)]
    platforms.append("manylinux_2_17_x86_64")
    builds = [((3, 7), "cp37m"), ((3, 12), "cp312"), ((3, 13), "cp313"), ((3, 13), "cp313t")]
    listed = (tag for v, abi in builds for tag in tags.cpython_tags(v, [abi], platforms))
    return not tags.parse_tag(text).isdisjoint(listed)


@pytest.mark.parametrize(
    "text",
    [
        "cp312-cp312-macosx_10_9_arm64",
        "cp312-cp312-macosx_13_3_arm64",
        "cp312-abi3-macosx_14_5_x86_64",
        "cp312-cp312-macosx_10_9_universal2",
        "cp312-cp312-macosx_10_9_arm64.macosx_11_0_arm64",
        "cp313t-cp313t-manylinux_2_17_x86_64",
        "cp313-cp313t-manylinux_2_17_x86_64",
        "cp313-cp312-manylinux_2_17_x86_64",
        "cp312-cp312m-manylinux_2_17_x86_64",
        "cp37-cp37m-manylinux_2_17_x86_64",
    ],
)
def test_a_tag_is_an_error_if_no_installer_lists_it(shop, text):
    with zipfile.ZipFile(wheel := pack(shop, SOURCE, tags=text)) as archive:
        archive.extractall("tree")
    with WheelFile(wheel, "w") as hashed:  # `wheel tags` wants the hashes in RECORD
        hashed.write_files("tree")
    assert errors(wheel) == ([] if is_taken(text) else TAG)
    if not is_taken(text):
        paste(symcheck.check(wheel).findings[0].fix)
        (retagged,) = wheel.parent.glob("*.whl")
        assert is_taken(retagged.stem.split("-", 2)[2]) and errors(retagged) == []


def rewritten(wheel, change):
    with zipfile.ZipFile(wheel) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name in (name for name in members if members[name] is not None):
            archive.writestr(name, members[name])
    return wheel


def pip_installs(shop, wheel):
    options = ["install", "-q", "--no-index", "--find-links", wheel.parent, "--target", "site"]
    command = [sys.executable, "-m", "pip", "--isolated", *options, "demo"]
    return not subprocess.run(command, cwd=shop.root, capture_output=True).returncode


@pytest.mark.parametrize(
    "change",
    [
        lambda name, content: None if name.endswith("RECORD") else content,
        lambda name, content: None if name.endswith("WHEEL") else content,
        lambda name, content: content.replace(b"\nVersion: 1.0", b"\nVersion: 1.1"),
    ],
    ids=["no RECORD", "no WHEEL", "another version"],
)
def test_metadata_that_pip_refuses(shop, change):
    wheel = rewritten(pack(shop, SOURCE, tags="py3-none-any"), change)
    assert errors(wheel) == TAG
    assert not pip_installs(shop, wheel)


def test_a_member_with_a_wrong_checksum(shop):
    wheel = pack(shop, SOURCE | {"demo/words.txt": "alphabet"}, tags="py3-none-any")
    assert errors(rewritten(wheel, lambda name, content: content)) == []
    wheel.write_bytes(wheel.read_bytes().replace(b"alphabet", b"alphabat"))
    assert errors(wheel) == [("error", "corrupt-file")]
    assert not pip_installs(shop, wheel)


def foreign_library(shop):
    flags = (f"--target={OTHER}-linux-gnu", "-fuse-ld=lld", "-nostdlib")
    return shop.library("foreign.so", "int work;", *flags, compiler="clang")


@pytest.mark.parametrize(
    ("member", "has_twin", "is_sound"),
    [
        ("demo/libwork.so.3", False, False),
        ("demo/other/libwork.so.3", True, True),
        (f"demo/{OTHER}/libwork.so", False, True),
        ("demo/tests/libwork.so", False, True),
    ],
)
def test_a_library_for_another_processor(shop, member, has_twin, is_sound):
    members = SOURCE | {f"demo/ext{SUFFIX}": module(shop, f"ext{SUFFIX}")}
    members |= {"demo/libwork.so": library(shop, "libwork.so")} if has_twin else {}
    report = symcheck.check(pack(shop, members | {member: foreign_library(shop)}))
    assert found(report) == ([("note", "wheel-tag")] if is_sound else TAG)
    assert (report.results[-1].verdict == "loads") == is_sound


def test_one_that_the_import_opens_fails(shop):
    source = "import ctypes, pathlib\nctypes.CDLL(next(pathlib.Path(__file__).parent.glob('lib*')))"
    members = {"demo/__init__.py": source, f"demo/ext{SUFFIX}": module(shop, f"ext{SUFFIX}")}
    report = symcheck.check(pack(shop, members | {"demo/libwork.so": foreign_library(shop)}))
    assert report.results[-1].verdict == "fails"


def program(shop, *flags, calls=""):
    source = shop.write("main.c", f"int main(void) {{ {calls}; return 0; }}")
    shop.run("gcc", "-w", source, *map(str, flags), "-o", "program")
    return shop.root / "program"


@pytest.mark.parametrize("platform", ["macosx_11_0_arm64", "win_amd64"])
def test_a_program_for_another_system(shop, platform):
    members = {"demo-1.0.data/scripts/tool": program(shop)}
    assert errors(pack(shop, members, tags=f"py3-none-{platform}")) == TAG


def executable(wheel):
    with zipfile.ZipFile(wheel) as archive:
        members = [(member, archive.read(member)) for member in archive.infolist()]
    with zipfile.ZipFile(wheel, "w") as archive:
        for member, content in members:
            member.external_attr = 0o100755 << 16
            archive.writestr(member, content)
    return wheel


def really_runs(shop, env, wheel):
    shop.run(sys.executable, "-m", "pip", "--python", env.python, "install", "--no-index", wheel)
    return not subprocess.run(["sh", "-c", env.root / "bin/tool"], capture_output=True).returncode


@pytest.mark.parametrize(
    ("place", "has_bit", "expected"),
    [
        ("demo-1.0.data/data/lib", True, []),
        ("demo-1.0.data/data/lib", False, [("warning", "load-forbidden")]),
        ("demo.libs", True, [("error", "library-unreachable")]),
    ],
)
def test_a_compiled_script(shop, env, place, has_bit, expected):
    helper = library(shop, "libhelper.so")
    built = program(shop, helper, f"{ORIGIN}/../{place.rpartition('/')[2]}", calls="helper()")
    members = {"demo-1.0.data/scripts/tool": built, f"{place}/libhelper.so": helper}
    wheel = pack(shop, members, tags=f"py3-none-linux_{MACHINE}")
    assert errors(executable(wheel) if has_bit else wheel) == expected
    assert really_runs(shop, env, wheel) == (not expected)


@pytest.mark.parametrize(("source", "expected"), [("", []), ("from .helpers import attach", TAG)])
def test_helpers_for_several_systems_in_a_pure_wheel(shop, source, expected):
    members = {
        "demo/__init__.py": source,
        "demo/helpers/attach.so": module(shop, "attach.so"),
        "demo/helpers/attach.dll": Dll().encode(),
    }
    assert errors(pack(shop, members, tags="py3-none-any")) == expected


def test_a_plain_linux_wheel_that_was_built_on_musl(shop):
    libc = library(shop, f"libc.musl-{MACHINE}.so.1", "-nostdlib")
    name = f"ext.cpython-312-{MACHINE}-linux-musl.so"
    built = module(shop, name, "-nostdlib", "-Wl,--no-as-needed", libc)
    report = symcheck.check(
        pack(shop, {f"demo/{name}": built}, tags=f"cp312-cp312-linux_{MACHINE}")
    )
    assert (report.results[-1].verdict, found(report)) == ("loads", [])


def test_the_commands_of_a_fix_take_the_wheel(shop):
    helper = library(shop, "libhelper.so")
    built = module(shop, f"ext{SUFFIX}", helper, uses=["helper"])
    wheel = pack(shop, {f"demo/{built.name}": built, "demo/libhelper.so": helper}, tags=MANYLINUX)
    helper.unlink()
    (finding,) = symcheck.check(wheel).findings
    (patch,) = (fix for fix in (finding.fix, *finding.fix.alternatives) if fix.commands)
    assert patch.commands == (f"symcheck repair {wheel} --in-place",)
    paste(patch)
    assert symcheck.check(wheel).ok
