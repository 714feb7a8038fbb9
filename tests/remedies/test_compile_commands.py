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
