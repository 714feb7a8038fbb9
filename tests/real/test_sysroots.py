"""Other releases of glibc and other machines, each with its own loader as the oracle."""

import os
import subprocess
import zipfile

import pytest

from symcheck.formats.reader import Reader
from symcheck.platforms.linux.loader import LinuxLoader
from symcheck.targets.sysroot import discover_in
from tests.formats.writer import Library
from tests.loader import test_files, test_search, test_symbols
from tests.loader.agreement import compare
from tests.loader.oracle import AARCH64, I686, Case, Programs, Rig
from tests.real.installs import download_wheel
from tests.real.roots import musl_platform_of, platform_of, root_of
from tests.targets.asking import assert_describes

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(os.uname().machine != "x86_64", reason="the trees are x86-64's"),
]
ROOTS = {"conda-2.17": "2.17", "conda-2.28": "2.28", "bullseye": "2.31", "trixie": "2.41"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return Programs(tmp_path_factory.mktemp("programs"))


def loaded_in(root, path, *visible):
    environment = discover_in(str(root), None, Reader(), visible)
    loader = LinuxLoader(environment.tree, environment.reader, environment.system)
    return loader.open(loader.start(environment.interpreter.path, environment.variables), path)


@pytest.mark.parametrize("name", ROOTS)
def test_random_graphs(programs, tmp_path, name):
    platform = platform_of(name, tmp_path / "root")
    seeds, ancient = range(500), name == "conda-2.17"
    tally, disagreements = compare(programs, platform, tmp_path, seeds, Reader(), ancient=ancient)
    assert not disagreements, disagreements[0]
    assert tally["loads"] > 100


@pytest.mark.parametrize("name", ROOTS)
def test_the_tables_of_cases(programs, tmp_path, monkeypatch, name):
    """Their outcomes are a newer or older glibc's, so only agreement is asked for."""
    platform = platform_of(name, tmp_path / "root")
    builds = {f"build {n}": test_files.candidate("", c) for n, c in test_files.BY_BUILD.items()}
    table = test_files.CANDIDATES | test_search.ORDER | test_symbols.VERSIONS | builds
    if name == "conda-2.17":  # two are worded otherwise there, and it overlooks the third
        del table["an executable"], table["larger than memory"], table["an empty dynamic segment"]
    wrong = {}
    for title, case in table.items():
        (tmp_path / title).mkdir()
        monkeypatch.chdir(tmp_path / title)
        rig = Rig(programs, platform)
        rig.lay_out(case.files)
        real, simulated = rig.answers(case.steps, case.host, case.variables or {})
        if real != simulated:
            wrong[title] = real, simulated
    assert not wrong, "\n".join(map(str, wrong.items()))


@pytest.mark.parametrize("name", ["conda-2.17", "conda-2.28"])
def test_a_build_from_here_on_an_old_system(shop, programs, name):
    root = root_of(name)
    assert str(discover_in(str(root), None, Reader(), []).system) == f"glibc {ROOTS[name]}"
    rig = Rig(programs, platform_of(name, shop.root / "root"))
    for file, call in {"old.so": "puts(0)", "new.so": "pthread_create(0, 0, 0, 0)"}.items():
        library = shop.library(file, f"void f() {{ {call}; }}")
        rig.lay_out({file: library.read_bytes()})
        real, load = rig.agree(f"./{file}"), loaded_in(root, f"./{file}", file)
        assert (load.verdict, load.error) == real[:2]
    assert "version `GLIBC_2.34' not found" in load.error


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
@pytest.mark.parametrize("name", ["bullseye", "trixie"])
def test_debian_and_its_python(shop, name):
    root = root_of(name)
    environment = discover_in(str(root), None, Reader(), [])
    assert str(environment.system) == f"glibc {ROOTS[name]}"
    python = ["chroot", root, environment.interpreter.path, "-s"]
    assert_describes(environment, *python, root=root)

    # Each file is opened by the tree's own interpreter, in a process of its own.
    paths = environment.tree.glob("/usr/lib/x86_64-linux-gnu", "[ls]*/*.so")[:40]
    paths += environment.tree.glob("/usr/lib", "python3.*/lib-dynload/*.so")
    paths += environment.tree.glob("/usr/lib/x86_64-linux-gnu", "lib*.so.?")
    assert len(paths) > 50
    ask = (
        "import _imp, sys\n"
        "try: _imp.create_dynamic(type(sys.__spec__)('x', None, origin=sys.argv[1]))\n"
        "except ImportError as error: print('' if 'PyInit_x' in str(error) else error)"
    )
    loader = LinuxLoader(environment.tree, environment.reader, environment.system)
    process = loader.start(environment.interpreter.path, environment.variables)
    for path in paths:
        said = subprocess.check_output([*python, "-BS", "-c", ask, path], text=True).strip()
        assert (path, loader.open(process, path).error or "") == (path, said)


def test_a_newer_musl(shop, programs):
    platform = musl_platform_of("trixie", shop.root / "root")
    _, disagreements = compare(programs, platform, shop.root, range(500), Reader())
    assert not disagreements, disagreements[0]
    rig = Rig(programs, platform)
    packed = shop.library("m.so", "", "-Wl,-z,pack-relative-relocs", compiler="musl-gcc")
    rig.check(Case("loads", {"m.so": packed.read_bytes()}))
    rig.check(Case("loads", {"m.so": Library(uses=["fopen64", "readdir64_r"])}))
    rig.check(Case("puts64: symbol not found", {"m.so": Library(uses=["puts64"])}))


@pytest.mark.parametrize(
    ("name", "verdicts"), [("bullseye", "fails crashes loads"), ("trixie", "loads loads loads")]
)
def test_kernel_notes_packed_relocations_and_the_stack_tunable(shop, programs, name, verdicts):
    note = r"""asm(".section .note.ABI-tag,\"a\",@note; .balign 4; .long 4, 16, 1;"
                   ".asciz \"GNU\"; .long 0, 99, 0, 0");"""
    files = {
        "./kernel.so": shop.library("kernel.so", note, "-nostdlib").read_bytes(),
        "./packed.so": shop.library("packed.so", "", "-Wl,-z,pack-relative-relocs").read_bytes(),
        "./stack.so": Library(stack=7),
    }
    rig = Rig(programs, platform_of(name, shop.root / "root"))
    rig.lay_out(files)
    answers = [rig.agree(file, GLIBC_TUNABLES="glibc.rtld.execstack=2") for file in files]
    assert [answer.verdict for answer in answers] == verdicts.split()


@pytest.mark.parametrize(("name", "verdict"), [("conda-2.34", "fails"), ("conda-2.39", "loads")])
def test_a_file_among_the_folders_to_search(shop, programs, name, verdict):
    rig = Rig(programs, platform_of(name, shop.root / "root"))
    rig.lay_out({"m.so": Library(["liba.so"], rpath="m.so:a"), "a/liba.so": Library()})
    assert rig.agree().verdict == verdict


def test_an_executable_stack_depends_on_the_root(shop):
    shop.write("m.so", Library(stack=7).encode())
    assert loaded_in(root_of("bullseye"), "m.so", "m.so").verdict == "loads"
    assert "cannot enable executable stack" in loaded_in(root_of("trixie"), "m.so", "m.so").error


@pytest.mark.parametrize("platform", [AARCH64, I686], ids=["aarch64", "i686"])
def test_a_real_wheel_for_another_machine(shop, programs, platform):
    tag = f"--platform=manylinux2014_{platform.machine}"
    with zipfile.ZipFile(download_wheel("pillow==9.5.0", tag, "--python-version=3.11")) as wheel:
        wheel.extractall()
    rig = Rig(programs, platform, Reader())
    # The cross toolchain has no zlib, and the host program no Python.
    rig.lay_out({"z/libz.so.1": Library(soname="libz.so.1", versions=["ZLIB_1.2.3.4"])})
    paths = [str(path) for path in sorted(shop.root.rglob("*.so*"))]
    answers = [rig.agree(path, LD_LIBRARY_PATH=folder) for path in paths for folder in ("", "z")]
    errors = " ".join(answer.error or answer.verdict for answer in answers)
    assert all(words in errors for words in ("loads", "cannot open", "undefined symbol: "))
