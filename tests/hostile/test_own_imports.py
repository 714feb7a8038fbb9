"""What symcheck's own process imports and loads is kept apart from the program under check."""

import base64
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import symcheck
from symcheck.host.own_libraries import _to_base64
from tests.cli.running import run
from tests.programs.support import Project, extension
from tests.wheels.building import pack

HOME = str(Path(symcheck.__file__).parents[1])
# All that a console script does. Some launchers import `re` first, which is beyond our reach.
LAUNCHER = "from symcheck.__main__ import main; main()"
DEPENDENCIES = ("lief", "rich", "networkx", "packaging", "platformdirs", "elftools", "cxxfilt")


def launch(*words, pythonpath, python=sys.executable):
    variables = os.environ | {"PYTHONPATH": pythonpath, "SYMCHECK_TRACEBACK": "1"}
    command = [python, "-c", LAUNCHER, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=variables)


@pytest.fixture
def project(shop):
    return Project(shop)


@pytest.fixture
def traps(shop):
    """Fill `traps/` with modules that leave a mark, named as those that symcheck may import."""
    listing = "import sys; print(*sys.modules)"
    at_start = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    marks = shop.write("marks", "")
    for name in {*sys.stdlib_module_names, *DEPENDENCIES} - {*at_start, "linecache"}:
        shop.write(f"traps/{name}.py", f"open({str(marks)!r}, 'a').write('{name} ')")
    return marks


@pytest.mark.parametrize(
    "words",
    [["main.py"], ["main.py", "--reader", "lief"], ["graph", "plain.so"], ["env"]],
    ids=" ".join,
)
def test_nothing_is_imported_from_pythonpath(shop, project, traps, words):
    project.good("traps/only_here"), shop.library("plain.so")
    project.write("main.py", "import only_here")
    done = launch(*words, "--python", project.env.python, pythonpath="traps")
    assert (done.returncode, done.stderr, traps.read_text()) == (0, "", "")


@pytest.mark.parametrize("entry", [":", "{root}/traps/", "../traps/../traps", "/absent:."])
def test_every_spelling_of_a_folder(shop, traps, monkeypatch, entry):
    monkeypatch.chdir("traps")
    done = launch("causes", pythonpath=entry.format(root=shop.root))
    assert (done.returncode, traps.read_text()) == (0, "")


@pytest.mark.parametrize("folder", ["stdlib", "purelib"])
def test_pythonpath_may_name_symchecks_own_folders(shop, traps, folder):
    path = f"traps:{sysconfig.get_path(folder)}"
    done = launch("graph", shop.library("plain.so"), "--python", sys.executable, pythonpath=path)
    assert (done.returncode, done.stderr, traps.read_text()) == (0, "", "")


def test_symcheck_may_be_installed_on_pythonpath(shop, project, traps):
    path = f"traps:{HOME}:{sysconfig.get_path('purelib')}"
    words = ("graph", shop.library("plain.so"), "--python", project.env.python)
    done = launch(*words, pythonpath=path, python=project.env.python)
    assert (done.returncode, done.stderr, traps.read_text()) == (0, "", "")


def test_a_program_that_is_run_sees_pythonpath(shop):
    shop.write("user/mine.py", "print('imported')")
    done = launch("run", "--", sys.executable, "-c", "import mine", pythonpath="user")
    assert (done.returncode, done.stdout) == (0, "imported\n")


def test_the_library_leaves_the_callers_path_alone(shop):
    shop.library("plain.so"), shop.write("user/lief.py", "raise SystemExit(9)")
    code = """import sys
before = list(sys.path)
import symcheck.__main__, symcheck.cli
assert symcheck.cli.main(["plain.so", "--reader", "lief", "--python", sys.executable]) == 0
assert sys.path == before"""
    shop.run("env", "PYTHONPATH=user", sys.executable, "-c", code)


@pytest.fixture(params=["libz.so.1", "libstdc++.so.6"])
def without(request, shop):
    """Return a library's name, and a function that runs Python where that library is missing."""
    name = request.param
    found = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
    script = """mkdir -p hidden; mknod "hidden/$1" c 0 0 2>/dev/null
        mount -t overlay -o "ro,lowerdir=$PWD/hidden:$2" overlay "$2" && shift 2 && exec "$@" """
    start = ["unshare", "--mount", "sh", "-c", script, "-", name, Path(found).resolve().parent]

    def python(*words):
        command = [*start, sys.executable, *words]
        return subprocess.run(command, capture_output=True, text=True, input="")

    if python("-c", "").returncode:
        pytest.skip("it takes a mount namespace, and a Python that starts without the library")
    extension(shop, "pkg/_z", "int _Z4gonev(); int f() { return _Z4gonev(); }", *linked(name))
    shop.write("main.py", "import pkg._z")
    if f"{name}: cannot open" not in python("main.py").stderr:
        pytest.skip("this Python has a copy of its own")
    return name, python


def linked(name):
    return "-Wl,--no-as-needed", f"-l:{name}"


@pytest.mark.parametrize("target", ["main.py", "pkg", "wheel", "log"])
def test_the_missing_library_is_one_that_symcheck_uses(shop, without, target):
    name, python = without
    words = [target]
    if target == "wheel":
        (module,) = shop.root.glob("pkg/*.so")
        words = [pack(shop, {f"pkg/{module.name}": module})]
    elif target == "log":
        words = ["explain", shop.write("log", python("main.py").stderr)]
    done = python("-m", "symcheck", *words, "--python", sys.executable, "--format", "json")
    assert (done.returncode, done.stderr) == (1, "")
    findings = [f for result in json.loads(done.stdout)["results"] for f in result["findings"]]
    assert any(f["cause"] == "library-not-found" and name in f["message"] for f in findings)
    assert target == "log" or "_z" in done.stdout


def test_the_library_does_without_it_too(without):
    name, python = without
    code = """import symcheck, sys
print(symcheck.check("main.py"))
assert getattr(sys.modules.get("zlib"), "__name__", "zlib") == "zlib" """
    done = python("-c", code)
    assert (done.returncode, done.stderr) == (0, "")
    assert "library-not-found" in done.stdout and name in done.stdout


@pytest.mark.parametrize("words", [["graph"], ["-v"], ["--reader", "lief"]], ids=" ".join)
def test_a_sound_file_is_not_blamed_for_what_symcheck_lacks(shop, without, words):
    name, python = without
    words = [*words, shop.library("plain.so")]
    done = python("-m", "symcheck", *words, "--python", sys.executable)
    if "lief" in words and "c++" in name:
        assert done.returncode == 2 and name in done.stderr
    else:
        assert (done.returncode, done.stdout) == (0, run(*words).stdout)


def test_a_cxx_wheel_is_judged_for_its_tag_without_a_demangler(shop, without):
    _, python = without
    source = "#include <iostream>\nvoid f() { std::cout << 1; }"
    library = shop.cxx_library("libf.so", source)
    words = [pack(shop, {"pkg/libf.so": library}), "--platform", "manylinux_2_39_x86_64"]
    done = python("-m", "symcheck", *words, "--python", sys.executable)
    assert (done.returncode, done.stdout) == (0, run(*words).stdout)


@pytest.mark.parametrize("size", range(5))
def test_base64_without_binascii(size):
    data = bytes(range(251, 256))[:size]
    assert _to_base64(data, newline=False) == base64.b64encode(data)
