import os
import shutil
import subprocess
import sys

import pytest

from symcheck.errors import InputError
from symcheck.formats.reader import Reader
from symcheck.targets.discovery import discover
from symcheck.targets.interpreter import active_python, find_interpreter
from symcheck.targets.sysroot import discover_in
from tests.targets.asking import assert_describes
from tests.toolchain import other_python

VERSIONS = ["2.7", *(f"3.{minor}" for minor in range(6, 14)), "system"]


def interpreter(version):
    if version != "system":
        return str(other_python(version))
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("the system has no Python of its own")
    return "/usr/bin/python3"


def find(python):
    return discover(str(python), Reader())


@pytest.mark.parametrize("version", VERSIONS)
def test_each_interpreter_by_probe_and_from_its_files(shop, version):
    python = interpreter(version)
    probed, read = find(python), discover_in("/", python, Reader(), [])
    assert_describes(probed, python)
    assert_describes(read, python)
    assert read.interpreter.abi_flags == probed.interpreter.abi_flags
    assert str(probed.system) == os.confstr("CS_GNU_LIBC_VERSION")


@pytest.mark.parametrize("options", [["--copies"], ["--system-site-packages"]])
@pytest.mark.parametrize("version", ["3.6", "3.13", "system"])
def test_virtual_environments(shop, version, options):
    shop.run(interpreter(version), "-m", "venv", "--without-pip", *options, "env")
    series = find("env").interpreter.series
    shop.write(f"home/.local/lib/python{series}/site-packages/a.py", "")
    assert_describes(find("env"), "env/bin/python")
    assert_describes(discover_in("/", str(shop.root / "env"), Reader(), []), "env/bin/python", "-s")


@pytest.mark.parametrize(
    "variables",
    [{}, {"PYTHONNOUSERSITE": "1"}, {"PYTHONUSERBASE": "base"}, {"PYTHONPATH": "src:gone:base"}],
)
def test_the_user_site_and_variables(shop, monkeypatch, variables):
    python = interpreter("3.11")
    for base in ("home/.local", "base", "src"):
        shop.write(f"{base}/lib/python3.11/site-packages/a.py", "")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert_describes(find(python), python)


def test_path_files(shop):
    venv = shop.environment()
    for name in ("one", "two", "with space"):
        shop.write(f"{name}/a.py", "")
    (venv.site / "b.pth").write_text(f"# comment\n\n{shop.root}/one\ngone\nimport os\n")
    (venv.site / "a.pth").write_text(f"../../../../two  \n{shop.root}/with space\n")
    assert_describes(find(venv.root), venv.python)


def test_nothing_nearby_is_run(shop, monkeypatch):
    venv, mark = shop.environment(), shop.root / "ran"
    trap = f"import posix; posix.mkdir({str(mark)!r})\n"
    for name in ("os.py", "sitecustomize.py", "encodings/__init__.py", "_imp.py", "stat.py"):
        shop.write(name, trap)
    for name in ("sitecustomize.py", "trap.pth"):
        (venv.site / name).write_text(trap)
    source = f'__attribute__((constructor)) void f() {{ mkdir("{mark}", 0); }}'
    preload = shop.library("preload.so", source)
    shim = shop.write("shim", f'#!/bin/sh\nexec {venv.python} "$@"\n')
    shim.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(shop.root))
        patch.setenv("LD_PRELOAD", str(preload))
        assert find(venv.root).prefix == find(shim).prefix == str(venv.root)
    assert not mark.exists()
    subprocess.run([venv.python, "-c", ""], capture_output=True)
    assert mark.exists()


def test_modules_are_found_as_import_finds_them(shop):
    venv = shop.environment()
    own = find(venv.root).interpreter.suffixes[0]
    names = ["a/__init__.py", "a.so", f"b{own}", "b.abi3.so", "c.so", "c.py", "c/data", "d.py"]
    for name in [*names, "d.cpython-27-other.so", "space/e.abi3.so", "../../../../more/space/f.py"]:
        shop.write(venv.site / name, "")
    (venv.site / "more.pth").write_text(f"{shop.root}/more\n")
    modules = ["a", "b", "c", "d", "space.e", "space.f", "json"]
    ask = "import importlib.util as u, sys; [print(u.find_spec(n).origin) for n in sys.argv[1:]]"
    real = shop.run(venv.python, "-c", ask, *modules).replace("/__init__.py", "").split()
    environment = find(venv.root)
    assert [environment.find_module(name) for name in modules] == real
    assert environment.find_module("gone") is environment.find_module("../a") is None


def test_editable_installs(shop):
    venv = shop.environment()
    extension = shop.write("project/lib/pkg/_native.so", "")
    shop.write("project/lib/pkg/__init__.py", "")
    hook = f"MAPPING: dict[str, str] = {{'pkg': '{extension.parent}'}}\n"
    (venv.site / "__editable___pkg_1_0_finder.py").write_text(hook)
    (venv.site / "__editable__.pkg-1.0.pth").write_text("import __editable___pkg_1_0_finder\n")
    shop.write("develop/Old_Style.egg-info/PKG-INFO", "Name: Old-Style\nVersion: 2.0\n")
    (venv.site / "easy-install.pth").write_text(f"{shop.root}/develop\n")
    environment = find(venv.root)
    assert environment.find_module("pkg._native") == str(extension)
    assert str(environment.installed.get("old.style")) == "old-style 2.0"


def test_who_owns_a_library(shop):
    venv = shop.environment()
    library = shop.write(venv.site / "pkg/liba.so.1", "")
    venv.register("One", "1.0", [library], requires=["two>=2"])
    venv.register("two", "2.0", [library])
    shop.write("env/conda-meta/lib-z-1.3-h0.json", '{"files": ["lib/libz.so.1"]}')
    shop.write("env/conda-meta/broken-1-0.json", "[")
    installed = find(venv.root).installed
    assert [str(owner) for owner in installed.owners(str(library))] == ["one 1.0", "two 2.0"]
    assert installed.get("one").requirements == ("two>=2",)
    owner = installed.owner(f"{venv.root}/lib/libz.so.1")
    assert (str(owner), owner.installer) == ("lib-z 1.3", "conda")


def test_the_active_environment_comes_before_the_path(shop):
    venv = shop.environment()
    assert active_python({"VIRTUAL_ENV": str(venv.root), "PATH": "/usr/bin"}) == str(venv.root)
    assert active_python({"CONDA_PREFIX": "gone", "PATH": f"{venv.root}/bin"}) == str(venv.python)


def test_a_command_is_not_mistaken_for_a_folder_of_that_name(shop, monkeypatch):
    venv = shop.environment()
    shop.write("python/setup.py", "")
    monkeypatch.setenv("PATH", f"{venv.root}/bin")
    assert find("python").prefix == str(venv.root)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "no such interpreter"),
        ("", "cannot run"),
        ("#!/gone\n", "cannot run"),
        ("#!/bin/sh\n", "not a working Python"),
        ("#!/bin/sh\necho broken >&2; exit 1\n", "not a working Python: broken"),
        ("#!/bin/sh\nkill -9 $$\n", "not a working Python"),
    ],
)
def test_broken_interpreters(shop, content, complaint):
    if content is not None:
        shop.write("python", content).chmod(0o755)
    with pytest.raises(InputError, match=complaint):
        find("./python")


def test_other_things_that_are_no_interpreter(shop):
    shop.write("env/lib/a", "")
    os.symlink("gone", "dangling")
    shutil.copyfile(sys.executable, "unrunnable")
    for python in ("env", "./dangling", "./unrunnable", "/bin/true", "", "a\0b"):
        with pytest.raises(InputError):
            find(python)


def test_an_environment_of_our_own_python_needs_no_probe(shop, monkeypatch):
    python = str(shop.environment().python)
    with monkeypatch.context() as patch:
        patch.setattr("symcheck.targets.interpreter._is_own_build", lambda _: False)
        probed = find_interpreter(python, os.environ)
    monkeypatch.setattr("symcheck.targets.interpreter._run_probe", None)
    assert find_interpreter(python, os.environ) == probed
