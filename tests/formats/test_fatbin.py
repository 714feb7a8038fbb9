import random

import pytest

from symcheck.errors import InputError
from symcheck.formats.elf.device_code import device_code
from symcheck.formats.elf.sections import read_sections
from symcheck.formats.fatbin import Architecture, Fatbin
from symcheck.formats.reader import Reader
from tests.toolchain import Workshop


def read(path):
    return device_code(Reader().header(str(path)))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("cuda"))
    for name, code in {"a": "80,code=sm_80", "b": "90a,code=[sm_90a,compute_90a]"}.items():
        shop.write(f"{name}.cu", f"__global__ void {name}(int *p) {{ *p = 1; }}")
        shop.run("nvcc", "-c", "-Xcompiler=-fPIC", f"{name}.cu", f"-gencode=arch=compute_{code}")
    shop.run("nvcc", "-shared", "a.o", "b.o", "-o", "both.so")
    shop.run("nvcc", "-shared", "a.o", "b.o", "-Xfatbin=-compress-all", "-o", "packed.so")
    return shop


def test_each_unit_is_judged_alone(built):
    code = read(built.root / "both.so")
    assert [str(cubin) for cubin in code.cubins] == ["sm_80", "sm_90a"]
    assert [ptx.number for ptx in code.ptx] == ["90a"]
    assert code.complete
    assert code.runs_on("sm_86")
    assert [u.cubins for u in code.units if not u.runs_on("sm_86")] == [(Architecture(9, 0, "a"),)]
    assert not code.runs_on("sm_100")


@pytest.mark.parametrize("name", ["both.so", "packed.so"])
def test_the_stub_of_the_device_link_is_not_code(built, name):
    code = read(built.root / name)
    (stub,) = set(code.fatbins) - set(code.units)
    assert not code.runs_on(str(stub.cubins[0]))


@pytest.mark.parametrize(
    ("kind", "built_for", "runs", "fails"),
    [
        ("cubin", "80", "80 86 89", "75 90"),
        ("cubin", "86", "86 89", "80 90"),
        ("ptx", "86", "86 90 120", "75 80"),
        ("cubin", "90a", "90 90a", "89 100"),
        ("ptx", "100a", "100", "103 120"),
        ("cubin", "100f", "100 103", "90 101 120"),
        ("ptx", "103f", "103", "100 110 120"),
        ("cubin", "50", "52", "53"),
        ("cubin", "60", "61", "62"),
        ("cubin", "70", "75", "72"),
        ("cubin", "72", "72", "75"),
        ("cubin", "80", "80", "87"),
        ("cubin", "87", "87", "89"),
        ("ptx", "80", "87 101 110", "72"),
        ("ptx", "87", "87 89", "86"),
        ("cubin", "100", "103", "101 110"),
        ("cubin", "101", "101 110", "103"),
        ("cubin", "110", "101 110", "103 120"),
        ("ptx", "101", "103 110 120", "100"),
        ("ptx", "101a", "101 110", "103 120"),
        ("ptx", "101f", "101 110", "103 120"),
    ],
)
def test_compatibility(kind, built_for, runs, fails):
    code = (Architecture.parse(built_for),)
    fatbin = Fatbin(code, ()) if kind == "cubin" else Fatbin((), code)
    assert [gpu for gpu in f"{runs} {fails}".split() if fatbin.runs_on(gpu)] == runs.split()


@pytest.mark.parametrize("text", ["sm_120", "12.0", "120", "SM120", "compute_120"])
def test_spellings_of_a_gpu(text):
    assert Architecture.parse(text) == Architecture(12, 0)


@pytest.mark.parametrize("text", ["", "9", "h100", "sm_90x", "1234"])
def test_what_is_no_gpu(text):
    with pytest.raises(InputError):
        Architecture.parse(text)


def test_a_file_without_device_code_runs_anywhere(shop):
    code = read(shop.library("a.so"))
    assert not code
    assert code.runs_on("sm_90")


def test_damage_is_noticed_and_never_raised(built):
    whole, chance = (built.root / "b.o").read_bytes(), random.Random(1)
    start = read_sections(Reader().header(str(built.root / "b.o")))[".nv_fatbin"].offset
    complete = set()
    for _ in range(300):
        data, at = bytearray(whole), start + chance.randrange(64)
        data[at : at + 4] = chance.choice([bytes(4), b"\xff" * 4, chance.randbytes(4)])
        complete.add(read(built.write("bad.o", bytes(data))).complete)
    assert complete == {True, False}
