import json

import pytest

from symcheck.errors import InputError
from symcheck.remedies.compiler.compile_commands import disagreeing_units, read_units

OLD = "-D_GLIBCXX_USE_CXX11_ABI=0"


@pytest.mark.parametrize(("wanted", "names"), [(None, "c.cc"), (0, "c.cc"), (1, "a.cc b.cu")])
def test_disagreeing_units(shop, wanted, names):
    shop.write("build/flags", f"-Xcompiler=-fPIC,{OLD}")
    entries = [
        {"file": "../a.cc", "command": f"c++ {OLD} -o a.o -c ../a.cc"},
        {"file": "../b.cu", "arguments": ["nvcc", "-optf", "flags", "../b.cu"], "output": "b.o"},
        {"file": "../c.cc", "command": "c++ -c ../c.cc"},
        {"file": "../d.c", "command": "cc -c ../d.c"},
        {"file": "../e.asm", "command": "nasm ../e.asm"},
    ]
    shop.write("db.json", json.dumps([{"directory": "build", **entry} for entry in entries]))
    units = read_units("db.json")
    assert [unit.output for unit in units] == ["build/a.o", "build/b.o", None, None]
    assert [unit.source for unit in disagreeing_units(units, wanted)] == names.split()


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "{}",
        "[1]",
        pytest.param("[" * 100_000, id="deep"),
        '[{"file": "a.c"}]',
        '[{"file": 1, "command": "cc a.c"}]',
        '[{"file": "a.c", "arguments": "cc a.c"}]',
        '[{"file": "a.c", "arguments": ["cc", null]}]',
        '[{"file": "a.c", "command": "cl.exe a.c"}]',
    ],
)
def test_bad_input(shop, text):
    if text is not None:
        shop.write("db.json", text)
    with pytest.raises(InputError, match=r"^db\.json: "):
        read_units("db.json")


def test_commands_that_are_nearly_alike_are_told_apart(shop):
    shop.write("old", OLD)
    shop.write("new", "-O2")
    flags = {
        "": 1,
        OLD: 0,
        f"{OLD} -U_GLIBCXX_USE_CXX11_ABI": 1,
        "-D _GLIBCXX_USE_CXX11_ABI=0": 0,
        "-D_GLIBCXX_USE_CXX11_ABI=1": 1,
        "-DMY_GLIBCXX_USE_CXX11_ABI=0": 1,
        "@old": 0,
        "@new": 1,
        "-x c": None,
        "-x c++": 1,
    }
    entries = [{"file": "a.c", "command": f"c++ -c {one} a.c"} for one in flags]
    shop.write("db.json", json.dumps(entries))
    assert [unit.string_abi for unit in read_units("db.json")] == list(flags.values())
