"""`symcheck build --fix` on projects in C that use no framework."""

import os
import sysconfig

import pytest

from tests.building.support import apply_diff, build, corrected_commands
from tests.causes.support import assert_loads, calling, defining

COUNTING = "int total; int help(void) { return ++total; }"


@pytest.mark.parametrize(
    "script",
    [
        "gcc -shared ext.c help.c -o ext.so",
        "gcc -c help.c -o help.o\ngcc -shared -fPIC ext.c help.o -o ext.so",
        "gcc -c help.c -o help.o\nar rc libh.a help.o\ngcc -shared -fPIC ext.c libh.a -o ext.so",
    ],
)
def test_code_that_is_not_position_independent(shop, script):
    shop.write("ext.c", calling("help"))
    shop.write("help.c", COUNTING)
    shop.write("make.sh", f"set -e\n{script}\n")
    done = build("sh", "make.sh")
    assert done.returncode == 0, done.stdout + done.stderr
    assert_loads("ext.so")


def test_the_headers_of_another_python(shop):
    shop.write("old/include/python3.6m/Python.h", "#define PyList_New PyInt_FromLong\n")
    shop.write("ext.c", "#include <Python.h>\nvoid *run(void) { return (void *)PyList_New(0); }")
    shop.write("make.sh", "gcc -w -shared -fPIC -Iold/include/python3.6m ext.c -o ext.so\n")
    done = build("sh", "make.sh")
    assert sysconfig.get_path("include") in corrected_commands(done.stdout)
    assert_loads("ext.so")


@pytest.mark.parametrize(("folder", "status"), [("src", 0), ("tests", 1)])
def test_a_mock_is_not_linked_in(shop, folder, status):
    shop.write("ext.c", calling("help"))
    shop.write(f"{folder}/help.c", defining("help"))
    shop.write("make.sh", "gcc -w -shared -fPIC ext.c -o ext.so\n")
    assert build("sh", "make.sh").returncode == status


@pytest.mark.parametrize("tail", ["  # builds it", " 2>&1 | tee log && echo done", " > log"])
def test_the_diff_for_a_line_that_goes_on(shop, tail):
    shop.write("ext.c", calling("omp_get_max_threads"))
    script = shop.write("make.sh", f"gcc -w -shared -fPIC ext.c -o ext.so{tail}\n")
    apply_diff(build("sh", "make.sh").stdout)
    os.remove("ext.so")
    shop.run("sh", script)
    assert_loads("ext.so")
    assert script.read_text().endswith(f"{tail}\n")
