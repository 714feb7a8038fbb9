import shlex

import pytest

from symcheck.errors import InputError
from symcheck.remedies.compiler.command import parse_command, parse_line


@pytest.mark.parametrize(
    ("program", "driver"),
    [
        ("g++-4.9", "g++"),
        ("/usr/bin/c++", "c++"),
        ("x86_64-conda-linux-gnu-cc", "cc"),
        ("aarch64-linux-gnu-gcc-12", "gcc"),
        ("ccache clang++-14", "clang++"),
        ("env -u CC CXX=/usr/bin/g++ sccache clang", "clang"),
        ("TMPDIR=/tmp $CUDA_HOME/bin/nvcc", "nvcc"),
        ("gfortran", "gfortran"),
    ],
)
def test_drivers(program, driver):
    assert parse_command([*program.split(), "a.c"]).driver == driver


@pytest.mark.parametrize(
    "argv",
    [
        [],
        [""],
        ["ccache"],
        ["env", "-Secho", "gcc"],
        ["make", "gcc"],
        ["gcc-ar", "rc", "x.a"],
        ["clang-format", "a.c"],
        ["gcc 'a.c"],
        ["gcc $(a.c"],
        ["gcc -c a.c && gcc a.o"],
    ],
)
def test_what_is_not_one_compiler_command(argv):
    with pytest.raises(InputError):
        parse_command(argv)


@pytest.mark.parametrize(
    "line",
    [
        "g++ -std=c++14 -DA=2 -DB -DC -UC a.cc b.o -Llib -lx -oout.so",
        "g++ --std=c++14 -D A=2 -D B -include c.cc -MT d.o a.cc b.o -L lib -l x -o out.so",
        "g++ -std=c++14 -DA=2 -DB a.cc -Wl,b.o,-L,lib,-soname,y.a -Xlinker -lx -o out.so",
        "nvcc -std c++14 -DA=2,B a.cc b.o --library-path=lib -lineinfo -lx --output-file out.so",
        "nvcc --std=c++14 --compiler-options '-DA=2 -DB' a.cc b.o -Xlinker=-Llib,-lx -o=out.so",
    ],
)
@pytest.mark.parametrize("split", [shlex.split, lambda line: [line.replace(" a.cc", " \\\n a.cc")]])
def test_spellings_of_one_command(line, split):
    command = parse_command(split(line))
    assert (command.output, command.sources, command.objects) == ("out.so", ("a.cc",), ("b.o",))
    assert (command.libraries, command.library_folders) == (("x",), ("lib",))
    assert (command.defines, command.standard) == ({"A": "2", "B": "1"}, "c++14")


@pytest.mark.parametrize(
    ("line", "compiles", "links"),
    [
        ("gcc -c a.c", True, False),
        ("gcc -MD -MF a.d a.c -Wl,-E", True, True),
        ("gcc -shared a.o $LDFLAGS", False, True),
        ("gcc -shared $SOURCES", True, True),
        ("gcc -c -x c++ a.txt", True, False),
        ("nvcc -dc a.cu", True, False),
        ("nvcc -dlink a.o", False, False),
    ],
)
def test_steps(line, compiles, links):
    command = parse_command([line])
    assert (command.compiles, command.links) == (compiles, links)


@pytest.mark.parametrize(
    ("flags", "objects"),
    [
        ("-lonly -lboth -lm", ("lib/libonly.a",)),
        ("-l:libboth.a", ("lib/libboth.a",)),
        ("-Wl,-Bstatic -lboth -Wl,-Bdynamic", ("lib/libboth.a",)),
    ],
)
def test_archives_reached_by_name(shop, flags, objects):
    for name in ("libonly.a", "libboth.a", "libboth.so"):
        shop.write(f"lib/{name}", "")
    assert parse_command([f"gcc {flags} -Llib"]).objects == objects


def test_response_files(shop):
    shop.write("outer", "-DA=1\n@inner 'b c.o'")
    shop.write("inner", r'"d\"e.o"')
    assert parse_command(["g++", "@outer", "@absent"]).objects == ('d"e.o', "b c.o")
    assert parse_command(["nvcc", "--options-file", "outer"]).defines == {"A": "1"}
    assert parse_line("g++ @outer").defines == {}
    shop.write("inner", "@outer")
    with pytest.raises(InputError, match="include each other"):
        parse_command(["g++", "@outer"])


def test_a_line_from_a_build_tool():
    command = parse_command(["cd build && c++ a.o -o a.so 2>&1 >log && :"])
    assert (command.output, command.objects) == ("build/a.so", ("build/a.o",))
