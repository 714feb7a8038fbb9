"""Pipes, devices, loops, odd names and damaged metadata, wherever we look for a file."""

import os
import subprocess
import sys

import pytest

from tests.hostile.forge import Forge
from tests.toolchain import require

SPECIAL = {
    "pipe": os.mkfifo,
    "device": lambda path: os.symlink("/dev/zero", path),
    "loop": lambda path: os.symlink(os.path.basename(path), path),
    "folder": os.mkdir,
}
IN_PROJECT = ("a.c", "a.o", "liba.a", "libb.so", "list", "compile_commands.json", "pyproject.toml")
IN_SITE = (
    *("a.pth", "__editable___a_finder.py", "b.egg-info", "torch/__init__.py", "torch/version.py"),
    *(f"a-1.dist-info/{name}" for name in ("RECORD", "METADATA", "INSTALLER")),
    "../../../conda-meta/c-1-0.json",
)
LINK = ("--", "g++", "-shared", "a.o", "liba.a", "@list", "-o")


@pytest.mark.parametrize("kind", SPECIAL)
def test_a_special_file_is_never_said_to_load(cli, here, kind):
    SPECIAL[kind](here / "liba.so")
    Forge(["liba.so"], rpath="$ORIGIN").write(here / "x.so")
    assert cli("x.so").status == cli("graph", "x.so").status == 1
    for words in (["liba.so"], ["graph", "liba.so"], ["fix", *LINK, "liba.so"]):
        assert cli(*words).status in (1, 2)


@pytest.mark.parametrize("kind", SPECIAL)
def test_special_files_in_the_project_and_the_environment(cli, here, site, kind):
    for path in (*(here / name for name in IN_PROJECT), *(site / name for name in IN_SITE)):
        path.parent.mkdir(exist_ok=True)
        SPECIAL[kind](path)
    Forge(uses=["absent"]).write(here / "x.so")
    assert "unresolved-symbol" in cli("x.so").out
    assert cli("fix", *LINK, "x.so").status == 1
    assert cli("env").status in (0, 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b-1.dist-info/RECORD", b"\0/x.so,,\na\0b/x.so,,\n\xff/x.so\n/x.so\n.so\n" + b"a/" * 9999),
        ("b-1.dist-info/RECORD", b"a" * 5000 + b"/x.so,,\n../" * 50 + b"x.so,,\n"),
        ("a-1.dist-info/METADATA", b"Requires-Dist: numpy; " + b"(" * 9999 + b"\nRequires-Dist:"),
        ("a-1.dist-info/METADATA", b"Requires-Dist: numpy; a ~= 'b'\nRequires-Dist: torch>=\xff"),
        ("a-1.dist-info/METADATA", b"Requires-Dist: torch; os_name ~= 'b'\nRequires-Dist: \0"),
        ("a-1.dist-info/METADATA", b"Requires-Dist: torch>=" + b"9" * 5000),
        ("torch/version.py", b"__version__ = '%s'" % (b"9" * 5000)),
        ("torch.egg-info/PKG-INFO", b"Version: \xc2\xb2.\0"),
        ("numpy-\xb2.dist-info/METADATA", b""),
        ("a.pth", b"\0\n\xff\n" + b"a/" * 9999),
        ("__editable___a_finder.py", b"MAPPING = {'a': '\0', 'torch': '\0/b'}"),
        ("../../../conda-meta/c-1-0.json", b"[" * 99_999),
        ("../../../conda-meta/c-1-0.json", b'{"files": [[".so"], {".so": 1}, null]}'),
        ("../../../conda-meta/c-1-0.json", b'{"files": ["\\u0000/x.so", "\\ud800/x.so"]}'),
    ],
    ids=lambda value: value if isinstance(value, str) else str(len(value)),
)
def test_damaged_metadata(cli, site, name, content):
    uses = ["_ZN3c105ErrorC1Ev", "PyCapsule_GetPointer"]
    Forge(["libc10.so"], uses=uses).write(site / "a/x.so")
    Forge().write(site / "torch/lib/libc10.so")
    files = {"a-1.dist-info/RECORD": b"a/x.so,,\n", "torch/__init__.py": b"", name: content}
    for path, data in files.items():
        (site / path).parent.mkdir(exist_ok=True)
        (site / path).write_bytes(data)
    assert cli(site / "a/x.so").status == 1
    assert "x.so" in cli("env").out


def test_folders_nested_deeper_than_the_stack(cli, here):
    Forge(uses=["absent"]).write(here / "x.so")
    subprocess.run(["mkdir", "-p", "a/" * 1100], check=True)
    try:
        assert cli(".").status == 1
    finally:
        subprocess.run(["rm", "-r", "a"], check=True)  # shutil recurses too


def test_an_import_name_of_many_parts(cli):
    assert cli("a." * 499 + "a").status == 2


ODD = os.fsdecode(b"a\xff\n\x1b[2J\xe2\x80\xae")


@pytest.mark.parametrize(
    "words",
    [
        *(["check", "-v", "--format", form] for form in ("text", "json", "sarif", "github")),
        *(["graph", "-v", "--format", form] for form in ("tree", "json", "dot", "html")),
        ["check", "--reader", "lief", "--ignore", "library-not-found"],
        ["fix", *LINK],
    ],
    ids=" ".join,
)
def test_odd_bytes_in_paths_and_names_stay_printable(cli, here, words):
    Forge(defines=[ODD]).write(here / ODD / "lib" / f"lib{ODD}.so")
    needs = [f"lib{ODD}.so", *["libcublas.so.²"] * ("lief" not in words)]
    path = Forge(needs, uses=[ODD, f"_Z8{ODD}v"][: 2 - ("lief" in words)], rpath=ODD)
    assert cli(*words, path.write(here / ODD / f"{ODD}.so")).status in (0, 1)


@pytest.mark.parametrize(
    ("unreadable", "target", "status"),
    [
        ("x.so", "x.so", 2),
        ("lib/liba.so", "x.so", 1),
        ("lib", "x.so", 1),
        ("lib", "lib", 2),
        ("lib/liba.so", "lib", 2),
    ],
)
def test_an_unreadable_file_is_never_said_to_load(here, prefix, unreadable, target, status):
    Forge(["liba.so"], uses=["f"], rpath="$ORIGIN/lib").write(here / "x.so")
    Forge(defines=["f"]).write(here / "lib/liba.so")
    command = [sys.executable, "-m", "symcheck", target, "--python", prefix]
    if os.geteuid() == 0:
        require("setpriv")
        command[:0] = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    (here / unreadable).chmod(0)
    done = subprocess.run(command, capture_output=True, text=True)
    (here / unreadable).chmod(0o700)
    assert done.returncode == status
    assert "permission denied" in done.stdout + done.stderr
    if status == 2:
        assert done.stderr == f"symcheck: error: {unreadable}: permission denied\n"
