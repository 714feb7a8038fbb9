import os

import pytest

from symcheck.formats.objects import read_objects
from symcheck.formats.reader import Reader

LONG = "a_name_too_long_for_the_header.o"
STRING = (
    "#include <string>\nstd::string name(); int size() { return name().append(name()).size(); }"
)


@pytest.fixture(scope="module")
def shared_sandbox():
    reader = Reader()
    yield reader.sandbox
    reader.close()


@pytest.fixture
def reader(shared_sandbox):
    reader = Reader()
    reader.sandbox = shared_sandbox
    return reader


@pytest.fixture
def members(shop):
    shop.write("a.c", "int b(void); static int s(void) { return b(); } int a(void) { return s(); }")
    shop.write("b.c", '__attribute__((visibility("hidden"))) int b(void) { return 1; }')
    shop.run("gcc", "-c", "a.c")
    shop.run("gcc", "-c", "b.c", "-o", LONG)
    return "a.o", LONG


@pytest.mark.parametrize(
    "archiver", ["ar rcs", "ar rcS", "ar rcsT", "llvm-ar --format=bsd rcs", "llvm-ar rcsT"]
)
def test_archives(shop, reader, members, archiver):
    shop.run(*archiver.split(), "libx.a", *members)
    first, second = read_objects(reader, "libx.a")
    assert (first.label, first.source, first.defined) == ("libx.a(a.o)", "a.c", {"a"})
    assert first.undefined - {"_GLOBAL_OFFSET_TABLE_"} == {"b"}
    assert (second.label, second.defined) == (f"libx.a({LONG})", {"b"})
    assert (first.string_abi, first.is_cuda) == (None, False)


def test_members_after_one_of_odd_size(shop, reader, members):
    shop.write("note", "odd")
    shop.run("ar", "rc", "libx.a", "note", "a.o")
    note, code = read_objects(reader, "libx.a")
    assert (note.defined, code.defined) == (set(), {"a"})


def test_thin_members_lie_beside_the_archive_or_are_gone(shop, reader, members):
    os.mkdir("lib")
    shop.run("ar", "rcT", "lib/libx.a", *members)
    os.remove(LONG)
    found, gone = read_objects(reader, "lib/libx.a")
    assert found.defined == {"a"}
    assert not gone.defined


@pytest.mark.parametrize("abi", [0, 1])
def test_string_abi(shop, reader, abi):
    shop.write("s.cc", STRING)
    shop.run("g++", "-c", "s.cc", f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    (found,) = read_objects(reader, "s.o")
    assert (found.label, found.source, found.string_abi) == ("s.o", "s.cc", abi)


def test_a_cuda_object_names_the_users_source(shop, reader):
    shop.write("op.gpu.cu", "__global__ void kernel() {}")
    shop.run("nvcc", "-c", "op.gpu.cu", "-o", "op.o")
    (found,) = read_objects(reader, "op.o")
    assert (found.is_cuda, found.source) == (True, "op.gpu.cu")


@pytest.mark.parametrize(
    ("command", "readable"),
    [("gcc -flto", False), ("clang -flto", False), ("gcc -flto -ffat-lto-objects", True)],
)
def test_link_time_optimisation(shop, reader, members, command, readable):
    shop.run(*command.split(), "-c", "a.c")
    (found,) = read_objects(reader, "a.o")
    assert found.defined == ({"a"} if readable else set())


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-10],
        lambda data: data[:30],
        lambda data: data.replace(b"`\n", b"??"),
        lambda data: data.replace(b"/0   ", b"/9999"),
        lambda data: data.replace(b"a.o/     ", b"#1/999999"),
        lambda data: data[:56] + b"-60       " + data[66:],
        lambda data: b"GROUP ( libm.a )",
    ],
)
def test_a_damaged_archive_is_read_up_to_the_damage(shop, reader, members, damage):
    shop.run("ar", "rc", "libx.a", *members)
    shop.write("bad.a", damage((shop.root / "libx.a").read_bytes()))
    assert all(one.defined <= {"a"} for one in read_objects(reader, "bad.a"))


def test_files_that_are_no_whole_objects(shop, reader, members):
    shop.write("cut.o", (shop.root / "a.o").read_bytes()[:200])
    shop.library("shared.o")
    os.mkfifo("pipe.o")
    for path in ("cut.o", "shared.o", "pipe.o", "src"):
        assert not read_objects(reader, path)[0].defined
    with pytest.raises(FileNotFoundError):
        read_objects(reader, "absent.o")
