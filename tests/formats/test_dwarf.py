import pytest

from symcheck.formats.elf.dwarf import referring_sources
from symcheck.formats.reader import Reader

HEADER = """struct Shape { virtual ~Shape(); static int count; int area(); };
extern "C" int plain(int);
"""
BYSTANDER = '#include "shape.h"\nint size(Shape &shape) { return sizeof shape; }\n'
USER = """#include "shape.h"
int area(Shape &shape) { return shape.area() + 1; }
int count() { return Shape::count; }
int call() { return plain(3) + 1; }
Shape *make() { return new Shape; }
"""
EXPECTED = {"_ZN5Shape4areaEv": "user.cc:2", "_ZN5Shape5countE": "user.cc:3", "plain": "user.cc:4"}


@pytest.fixture(scope="module")
def reader():
    reader = Reader()
    yield reader
    reader.close()


def build(shop, command):
    for name, text in {"shape.h": HEADER, "bystander.cc": BYSTANDER, "user.cc": USER}.items():
        shop.write(name, text)
    shop.run(*command.split(), "-shared", "-fPIC", "bystander.cc", "user.cc", "-o", "a.so")
    return Reader().header("a.so")


@pytest.mark.parametrize(
    "command",
    [
        "g++ -g",
        "g++ -g -O2 -fno-plt",
        "g++ -gdwarf-4 -gz -fcf-protection -Wl,-z,ibtplt",
        "g++ -g1 -ffunction-sections -Wl,--gc-sections",
        "clang++ -g -O2",
    ],
)
def test_the_line_that_uses_a_symbol(shop, reader, command):
    found = referring_sources(
        reader.sandbox, build(shop, command), [*EXPECTED, "_ZTV5Shape", "absent"]
    )
    assert found.pop("_ZTV5Shape").partition(":")[0] == "user.cc"
    assert found == EXPECTED


def test_a_use_in_data_is_traced_by_its_declaration(shop, reader):
    path = shop.library("a.so", "extern int far; int *table[] = {&far};", "-g")
    found = referring_sources(reader.sandbox, Reader().header(str(path)), ["far"])
    assert found == {"far": str(shop.root / "src/a.so.c")}


def test_a_unit_without_debug_information_is_not_mistaken_for_another(shop, reader):
    build(shop, "g++")
    shop.run("g++", "-c", "-fPIC", "user.cc")
    shop.run(
        "g++", "-shared", "-g", "-femit-class-debug-always", "bystander.cc", "user.o", "-o", "b.so"
    )
    assert referring_sources(reader.sandbox, Reader().header("b.so"), EXPECTED) == {}


def test_no_worker_is_started_without_dwarf(shop):
    reader, header = Reader(), build(shop, "g++")
    assert referring_sources(reader.sandbox, header, EXPECTED) == {}

    assert reader.sandbox._worker is None


def test_damaged_dwarf_gives_nothing(shop, reader):
    build(shop, "g++ -g")
    shop.write("junk", b"\xf0" * 500)
    shop.run("objcopy", "--update-section", ".debug_info=junk", "a.so", "b.so")
    header = Reader().header("b.so")
    assert referring_sources(reader.sandbox, header, EXPECTED) == {}
