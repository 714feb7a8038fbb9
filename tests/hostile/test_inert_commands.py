"""Whatever a name holds, a fix that is pasted into a shell runs only the programs that it names."""

import os
import re
import shlex
import subprocess
import zipfile

import pytest

from symcheck.formats.elf import constants as elf
from symcheck.formats.reader import Reader
from symcheck.platforms.linux.spelling import search_flag
from symcheck.wording import shell_path
from tests.hostile.forge import Forge
from tests.toolchain import require

_STUBS = "apt-file apt-get ar auditwheel conda dnf g++ gcc mv patchelf pip python rm symcheck uv"
_STUBS += " chmod cp"
NAMES = ["$(evil)`evil`;evil ", "'\"\nevil\n'$(evil)'", "--evil"]


def commands_in(value):
    """Every command of every fix, and each list of flags as the text report spells it."""
    if isinstance(value, dict):
        yield from value.get("commands", ())
        for key in ("compile_flags", "link_flags"):
            yield from [f"gcc {shlex.join(value[key])}"] if value.get(key) else ()
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from commands_in(item)


def assert_inert(commands, prefix):
    """The shell finds no program, and each function of ours only looks at its arguments."""
    assert commands
    names = [*_STUBS.split(), str(prefix / "bin/python")]
    judge = 'for word; do case $word in --evil* | -evil*) echo "option: $word";; esac; done'
    script = [f"function {name} {{ {judge}; }}" for name in names]
    script += ["PATH=/nonexistent", *(re.sub(r" <your-[a-z-]+> ", " filled ", c) for c in commands)]
    done = subprocess.run(["bash", "-c", os.fsencode("\n".join(script))], capture_output=True)
    assert done.stdout + done.stderr == b"", commands


def printed_in(text):
    lines = (line.removeprefix("    ") for line in text.splitlines())
    return [line for line in lines if line.partition(" ")[0] in (*_STUBS.split(), "export")]


@pytest.mark.parametrize("name", NAMES)
def test_names_of_files_libraries_and_symbols(cli, here, prefix, name):
    library = Forge(defines=[name]).name(elf.DT_SONAME, f"lib{name}.so")
    library.write(here / name / f"lib{name}.so")
    (here / f"build/temp.linux-{name}").mkdir(parents=True)
    files = {
        "unreachable": Forge([f"lib{name}.so"], rpath=name + "x"),
        "absent": Forge([f"{name}.so.1"]),
        "unlinked": Forge(uses=[name]),
        "renamed": Forge(defines=["PyInit_other"]),
        "cuda": Forge([f"libcudnn.so.{name}", f"libcublas.so.{name}"]),
        "python": Forge(uses=["PyFPE_jbuf"]),
    }
    paths = [file.write(here / f"{name}{kind}.so").name for kind, file in files.items()]
    results = cli("--format", "json", "--", *paths).results
    assert all(result["findings"] for result in results)
    corrected = cli("fix", "--", "gcc", "-shared", "a.c", "-o", f"./{name}unlinked.so").out
    printed = printed_in(cli("--", *paths).out)
    assert_inert([*commands_in(results), corrected, *printed], prefix)


@pytest.mark.parametrize("installer", ["pip", "conda"])
@pytest.mark.parametrize("name", NAMES)
def test_names_and_versions_of_distributions(cli, site, prefix, name, installer):
    Forge(uses=["PyFPE_jbuf"]).write(site / "a/x.so")
    (site / "a/y.so").write_bytes(b"\x7fELF")
    info = site / f"{name.replace('-', '_')}-{name}.dist-info"
    info.mkdir()
    (info / "RECORD").write_text("a/x.so,,\na/y.so,,\n")
    (info / "INSTALLER").write_text(installer)
    assert_inert(list(commands_in(cli("env", "--format", "json").results)), prefix)


@pytest.mark.parametrize("name", NAMES)
def test_names_of_a_wheels_members(cli, here, prefix, name):
    with zipfile.ZipFile(here / "a-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("a-1.dist-info/METADATA", "Name: a\nVersion: 1\n")
        wheel.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr(f"{name}.data/platlib/a/x.so", Forge(defines=["PyInit_y"]).encode())
        wheel.writestr(f"a/{name}.so", Forge([f"lib{name}.so"], ["PyInit_y"]).encode())
    results = cli("a-1-py3-none-any.whl", "--format", "json").results
    assert_inert(list(commands_in(results)), prefix)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_comma_in_a_folders_name_gives_the_linker_no_option(shop, compiler):
    require(compiler)
    source, entry = shop.write("a.c", "int f;"), "$ORIGIN/a,-soname,evil"
    subprocess.run([compiler, "-shared", source, "-o", "a.so", search_flag(entry)], check=True)
    binary = Reader().read("a.so")
    assert (binary.runpath or binary.rpath, binary.name) == (entry, None)


def test_a_path_is_never_a_response_file():
    assert shell_path("@a.o") == "./@a.o"
