import os
import re
import shutil

import pytest

import symcheck
from symcheck.errors import InputError
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.host.layered_files import LayeredTree
from symcheck.platforms.linux.loader import LinuxLoader
from symcheck.targets.sysroot import discover_in, path_in
from tests.formats.writer import Library
from tests.loader.oracle import GLIBC

# It would leave a mark if it were run.
PYTHON = """
const char *texts[] = {".cpython-312-x86_64-linux-gnu.so", ".abi3.so", "3.12.4"};
void PyErr_Occurred(void) {}
int main(void) { return mkdir("ran", 0); }
"""


@pytest.fixture
def root(shop):
    """A root with this machine's C library."""
    shop.run("gcc", "-w", "-rdynamic", shop.write("python.c", PYTHON), "-o", "program")
    for path in re.findall(r"/\S+", shop.run("ldd", "program")):
        shutil.copy(path, shop.write(f"root{path}", ""))
    return shop.root / "root"


def add_python(shop, prefix):
    shutil.copy("program", shop.write(f"root{prefix}/bin/python3.12", ""))
    os.symlink(f"{prefix}/bin/python3.12", f"root{prefix}/bin/python3")
    shop.write(f"root{prefix}/lib/python3.12/os.py", "")
    shop.write(f"root{prefix}/lib/python3.12/site-packages/six-1.0.dist-info/RECORD", "")


def load(environment, path):
    loader = LinuxLoader(environment.tree, environment.reader, environment.system)
    return loader.open(loader.start(environment.interpreter.path, environment.variables), path)


def test_the_interpreter_is_read_and_not_run(shop, root, monkeypatch):
    add_python(shop, "/usr/local")
    add_python(shop, "/usr")
    shop.write(f"root{shop.root}/home/.local/lib/python3.12/site-packages/a.py", "")
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD"):
        monkeypatch.setenv(name, "/usr")
    environment = discover_in("root", None, Reader(), [])
    assert environment.summary()[:2] == ("/usr/local/bin/python3", "3.12.4")
    assert environment.import_path.folders == (
        "/usr/local/lib/python3.12",
        "/usr/local/lib/python3.12/site-packages",
    )
    assert environment.installed.get("six").version == "1.0"
    assert not environment.variables
    assert not list(shop.root.rglob("ran"))


@pytest.mark.parametrize(
    "python", ["/srv/env", "srv/env", "root/srv/env", "{root}/srv/env/bin/python", "/srv/env/bin"]
)
def test_ways_to_name_an_environment(shop, root, python):
    add_python(shop, "/usr")
    shop.write("root/srv/env/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n")
    (root / "srv/env/bin").mkdir()
    os.symlink("/usr/bin/python3", root / "srv/env/bin/python")
    environment = discover_in("root", python.format(root=root), Reader(), [])
    assert (environment.prefix, environment.interpreter.base_prefix) == ("/srv/env", "/usr")
    assert environment.installed.get("six") is None


def test_only_the_files_under_check_come_from_this_machine(shop, root):
    add_python(shop, "/usr")
    os.symlink("/usr", root / shop.root.parts[1])  # the root spells our folder another way
    libraries = {
        "build/m.so": Library(["liba.so"], uses=["PyErr_Occurred"], rpath="$ORIGIN"),
        "build/liba.so": Library(),
        "build/n.so": Library(["libm.so.6"]),
        "build/o.so": Library([f"{shop.root}/private.so"]),
        "private.so": Library(),
    }
    for name, library in libraries.items():
        shop.write(name, library.encode(GLIBC.machine))
    environment = discover_in("root", None, Reader(), ["build"])
    assert load(environment, "build/m.so").verdict == "loads"
    assert load(environment, f"{shop.root}/build/m.so").verdict == "loads"
    assert "libm.so.6: cannot open" in load(environment, "build/n.so").error
    assert "private.so: cannot open" in load(environment, "build/o.so").error
    alone = discover_in("root", None, Reader(), ["build/m.so"])
    assert "liba.so: cannot open" in load(alone, "build/m.so").error


def test_a_file_in_the_root_may_be_named_with_the_prefix(shop, root):
    shop.write("root/srv/real.so", Library().encode(GLIBC.machine))
    os.symlink("/srv/real.so", root / "link.so")
    environment = discover_in("root", None, Reader(), ["root/link.so"])
    for path in ("root/link.so", f"{root}/link.so", "/link.so"):
        assert load(environment, path).verdict == "loads"


def test_a_program_imports_the_modules_that_are_built_in(shop, root):
    add_python(shop, "/usr")
    shutil.rmtree("root/usr/lib/python3.12/site-packages")
    guarded = "try:\n    from _codecs import *\nexcept ImportError:\n    raise SystemError"
    shop.write("root/usr/lib/python3.12/codecs.py", guarded)
    shop.write("root/app/main.py", "import codecs, itertools, posix")
    shop.write("root/app/other.py", "import absent_module")
    report = symcheck.check(["/app/main.py", "/app/other.py"], sysroot="root")
    assert [result.verdict for result in report.results] == ["loads", "fails"]


def test_a_root_without_python_assumes_the_c_api(shop, root):
    shop.write("a.so", Library(uses=["PyErr_Occurred", "puts"]).encode(GLIBC.machine))
    shop.write("b.so", Library(uses=["gone"]).encode(GLIBC.machine))
    environment = discover_in("root", None, Reader(), ["a.so", "b.so"])
    assert environment.summary() == (None, None, os.confstr("CS_GNU_LIBC_VERSION"))
    assert load(environment, "a.so").verdict == "loads"
    assert load(environment, "b.so").error == "b.so: undefined symbol: gone"


@pytest.mark.parametrize(
    ("folder", "python", "complaint"),
    [
        ("root/etc", None, "neither a Python nor a C library"),
        ("root", "/bin/sh", "no such interpreter"),
        ("root", "/etc/script", "not an ELF program"),
        ("root", "/etc/escape", "no such interpreter"),
    ],
)
def test_unusable_roots(shop, root, folder, python, complaint):
    shop.write("root/etc/script", "#!/bin/sh\n")
    os.symlink("../../program", root / "etc/escape")
    with pytest.raises(InputError, match=complaint):
        discover_in(folder, python, Reader(), [])


def test_a_path_under_the_root_loses_the_prefix(shop, root):
    os.symlink("/usr/lib", root / "link")
    assert (
        path_in("root", "root/link/a.so") == path_in(str(root), "./root/link/a.so") == "/link/a.so"
    )
    assert path_in("root", "root/../a.so") == "root/../a.so"


@pytest.mark.parametrize(
    "path",
    ["a/f", "link/../f", "link/../../a", "a/f/", "a/f/..", "gone/../a", "loop", "up/a/f", "."],
)
def test_a_layered_tree_resolves_paths_as_the_kernel_does(shop, path):
    shop.write("a/f", "text")
    shop.write("a/b/g", "")
    for name, target in {"link": "a/b", "loop": "loop", "up": str(shop.root)}.items():
        os.symlink(target, name)

    def answer(tree):
        try:
            return os.stat(tree.locate(path)).st_ino, tree.names(path)
        except OSError as error:
            return error.errno

    assert answer(LayeredTree()) == answer(FileTree())
