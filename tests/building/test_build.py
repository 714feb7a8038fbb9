"""`symcheck build` on scripts and build systems, with the real loader as the oracle."""

import json
import os
import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from tests.building.support import (
    MODULE,
    OP,
    apply_diff,
    build,
    corrected_commands,
    snapshot,
    tensorflow,
    torch,
)
from tests.causes.support import OLD_ABI, assert_loads, calling, defining
from tests.cli.running import run
from tests.toolchain import really_load, require

OLD_MAKEFILE = """\
TF_INC = /gone/site-packages/tensorflow/include
CXXFLAGS = -std=c++11 -fPIC -I$(TF_INC) -D_GLIBCXX_USE_CXX11_ABI=0

op.so: op.o part.o
\t$(CXX) -shared $^ -o $@ -L/gone/site-packages/tensorflow -ltensorflow_framework

%.o: %.cc
\t$(CXX) $(CXXFLAGS) -c $< -o $@
"""
NAMING = "#include <string>\nstd::string name(); int size();"
USING = NAMING + "int run() { return size() + name().size(); }"


@pytest.fixture
def frame(shop):
    """A library with the old ABI, and a source that uses it."""
    source = NAMING + "std::string name() { return {}; } int size() { return 0; }"
    shop.cxx_library("lib/libframe.so", source, OLD_ABI)
    shop.write("op.cc", USING)
    return shop


@pytest.fixture
def old_script(shop):
    venv = tensorflow(shop, "1.8.0")
    shop.write("op.cc", OP)
    include = f"TF_INC={venv.site}/tensorflow/include"
    shop.write(
        "make.sh", f"{include}\ng++ -std=c++11 -shared op.cc \\\n  -o op.so -fPIC -I $TF_INC\n"
    )
    return venv


def test_a_script_with_no_library_and_no_abi_flag(old_script):
    before = snapshot("make.sh", "op.cc")
    done = build("sh", "make.sh", python=old_script.python)
    assert done.returncode == 0
    assert "note[missing-link]" in done.stdout and "note[cxx11-abi]" in done.stdout
    assert_loads("op.so", python=old_script.python)
    assert snapshot("make.sh", "op.cc") == before


@pytest.mark.parametrize("way", ["commands", "diff"])
def test_without_fix_it_prints_what_mends_the_build(shop, old_script, way):
    done = build("sh", "make.sh", fix=False, python=old_script.python)
    assert (done.returncode, "error[cxx11-abi]" in done.stdout) == (1, True)
    assert really_load("op.so", python=old_script.python).verdict == "fails"
    if way == "diff":
        apply_diff(done.stdout)
    shop.run("sh", "-ec", corrected_commands(done.stdout) if way == "commands" else ". ./make.sh")
    assert_loads("op.so", python=old_script.python)


def test_json_has_the_corrected_commands(shop, old_script):
    done = build("sh", "make.sh", fix=False, options=["--format=json"], python=old_script.python)
    (result,) = json.loads(done.stdout)["results"]
    shop.run("sh", "-c", *result["findings"][0]["fix"]["alternatives"][0]["commands"])
    assert_loads("op.so", python=old_script.python)


def test_a_parallel_makefile_for_1x_on_the_newest(shop):
    require("make")
    venv = tensorflow(shop, "2.22.0")
    shop.write("op.cc", OP + "std::string part(); auto p = part();")
    shop.write("part.cc", "#include <string>\nstd::string part() { return {}; }")
    shop.write("Makefile", OLD_MAKEFILE)
    before = snapshot("Makefile", "op.cc", "part.cc")
    done = build("make", "-j4", python=venv.python)
    assert done.returncode == 0, done.stdout
    assert_loads("op.so", python=venv.python)
    assert snapshot("Makefile", "op.cc", "part.cc") == before
    apply_diff(done.stdout)
    shop.run("make", "-B")
    assert_loads("op.so", python=venv.python)


def test_headers_of_another_environment(shop):
    require("make")
    other, venv = tensorflow(shop, "1.8.0", "other"), tensorflow(shop, "2.22.0")
    shop.write("op.cc", OP)
    shop.write("part.cc", "")
    shop.write("Makefile", OLD_MAKEFILE.replace("/gone/site-packages", str(other.site)))
    done = build("make", python=venv.python)
    assert done.returncode == 0, done.stdout
    assert str(other.site) not in corrected_commands(done.stdout)
    assert_loads("op.so", python=venv.python)


@pytest.mark.parametrize("inputs", ["op.o", "libop.a"])
def test_what_an_earlier_build_left_is_made_again(frame, inputs):
    link = "$(CXX) -shared -Wl,--whole-archive $^ -Wl,--no-whole-archive -o $@"
    frame.write(
        "Makefile", f"CXXFLAGS=-fPIC\nop.so: {inputs}\n\t{link}\nlibop.a: op.o\n\tar r $@ $^\n"
    )
    frame.run("make")
    assert build("make", fix=False).returncode == 1
    assert build("make").returncode == 0
    assert_loads("op.so")
    done = build("make")
    assert (done.returncode, "linked nothing" in done.stderr) == (0, True)


def test_an_object_that_the_build_cannot_make_is_named_and_kept(frame):
    frame.run("g++", "-c", "-fPIC", "op.cc")
    before = snapshot("op.o")
    done = build("g++", "-shared", "op.o", "-o", "op.so", "-Llib", "-lframe")
    assert (done.returncode, "error[stale-object]: `" in done.stdout) == (1, True)
    assert snapshot("op.o") == before


@pytest.mark.parametrize("compiler", ["/usr/bin/g++", "clang++", "ccache g++", "./wrapper"])
def test_however_the_compiler_is_started(frame, monkeypatch, compiler):
    frame.write("wrapper", '#!/bin/sh\nexec g++ "$@"').chmod(0o755)
    require(compiler.split()[0])
    monkeypatch.setenv("CCACHE_DIR", str(frame.root / ".ccache"))
    frame.write("flags", "-c -fPIC 'op.cc'")
    frame.write("make.sh", f"set -e\n{compiler} @flags -o op.o\n{compiler} -shared op.o -o op.so\n")
    frame.run("sh", "make.sh")  # which fills the cache with the wrong object
    assert build("sh", "make.sh").returncode == 0
    assert_loads("op.so")


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_a_cmake_project_with_a_probe_that_must_fail(shop, generator):
    require("cmake", "ninja")
    venv = torch(shop)
    shop.write("ext.cc", "#include <torch/extension.h>\n" + MODULE % "c10::Name()")
    shop.write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.15)
project(ext CXX)
include(CheckIncludeFileCXX)
check_include_file_cxx(Python.h HAS_IT)
if(HAS_IT)
  message(FATAL_ERROR "the probe was corrected")
endif()
add_library(3d MODULE ext.cc)
set_target_properties(3d PROPERTIES PREFIX "" OUTPUT_NAME ext)
target_compile_options(3d PRIVATE {OLD_ABI})
""",
    )
    done = build(
        "sh", "-c", f"cmake -B out -G '{generator}' && cmake --build out", python=venv.python
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": loads") == 1
    assert_loads("out/ext.so", python=venv.python, as_module=True)
    assert "symcheck-" not in Path("out/CMakeCache.txt").read_text()


def test_the_probes_of_a_script_are_left_alone(shop):
    shop.write("ext.c", defining("run"))
    shop.write(
        "configure",
        """for name in conftest has_python; do
  echo '#include <Python.h>' > $name.c
  if gcc -shared $name.c -o $name.so; then exit 1; fi
done
echo '#include <Python.h>' | gcc -E - && exit 1
gcc --version && gcc -shared ext.c -o ext.so
""",
    )
    done = build("sh", "configure")
    assert (done.returncode, done.stdout.count("\n")) == (0, 1)


def setup_py(shop, arguments):
    shop.write(
        "setup.py",
        "from setuptools import Extension, setup\n"
        f"setup(name='ext', py_modules=[],\n"
        f"  ext_modules=[Extension('ext', ['ext.cc'], {arguments})])\n",
    )


def test_the_setup_py_of_a_torch_extension(shop):
    venv = torch(shop)
    shop.write("ext.cc", "#include <torch/extension.h>\n" + MODULE % "c10::Name(); c10::Count()")
    folder = venv.site / "torch"
    setup_py(
        shop,
        f"include_dirs=['{folder}/include'], library_dirs=['{folder}/lib'], libraries=['c10'], "
        f"extra_compile_args=['{OLD_ABI}']",
    )
    command, before = (sys.executable, "setup.py", "build_ext", "--inplace"), snapshot("setup.py")
    done = build(*command, python=venv.python)
    assert done.returncode == 0, done.stdout
    module = "ext" + sysconfig.get_config_var("EXT_SUFFIX")
    assert done.stdout.startswith(f"{module}: loads")
    assert_loads(module, python=venv.python, as_module=True)
    assert snapshot("setup.py") == before
    apply_diff(done.stdout)
    shop.run(*command, "--force")
    assert_loads(module, python=venv.python, as_module=True)


@pytest.mark.parametrize("source", [".", "ext-0.tar.gz"])
def test_pip_installs_a_module_that_loads(frame, source):
    """For an archive, pip builds in a temporary folder that is new each time."""
    venv = frame.environment()
    frame.write("ext.cc", "#include <Python.h>\n" + NAMING + MODULE % "name(); size()")
    setup_py(frame, f"library_dirs=['{frame.root}/lib'], libraries=['frame']")
    with tarfile.open("ext-0.tar.gz", "w:gz") as archive:
        for name in ("setup.py", "ext.cc"):
            archive.add(name, f"ext-0/{name}")
    offline = ("--no-build-isolation", "--no-index", "--no-cache-dir", "--use-pep517")
    pip = (sys.executable, "-m", "pip", "install", *offline, "--target", venv.site, source)
    done = build(*pip, python=venv.python)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "site-packages/ext." in done.stdout.partition("\n")[0]
    frame.run(venv.python, "-c", "import ext")


@pytest.mark.parametrize(
    ("kernel", "declared"),
    [
        ("void launch(float *) { fill<<<1, 1>>>(); }", "void launch(float *); auto f = launch;"),
        (
            "template <class T> struct Pool { void operator()(T); };"
            "template <class T> void Pool<T>::operator()(T) { fill<<<1, 1>>>(); }"
            "template struct Pool<float>;",
            "template <class T> struct Pool { void operator()(T); };void f() { Pool<float>()(1); }",
        ),
    ],
    ids=["function", "functor"],
)
def test_a_kernel_that_the_link_leaves_out(shop, kernel, declared):
    require("nvcc")
    shop.write("kernel.cu.cc", "__global__ void fill() {}\n" + kernel)
    shop.write("op.cc", declared)
    command = "g++ -shared -fPIC op.cc -o op.so"
    shop.write("make.sh", command)
    done = build("sh", "make.sh")
    assert done.returncode == 0, done.stdout
    assert_loads("op.so")
    shop.run("sh", "make.sh")
    fixed = run("fix", "--", *command.split())
    assert fixed.returncode == 0
    shop.run("sh", "-c", fixed.stdout)
    assert_loads("op.so")
    os.remove("kernel.cu.cc.o")
    apply_diff(done.stdout)
    shop.run("sh", "make.sh")
    assert_loads("op.so")


def test_a_left_out_source_gets_the_flags_of_a_neighbour_in_c(shop):
    shop.write("inc/count.h", "#define COUNT 1")
    shop.write("part.c", '#include "count.h"\nint part(void) { return COUNT; }')
    shop.write("op.c", calling("part"))
    done = build("sh", "-ec", "gcc -c -fPIC -Iinc op.c; gcc -shared op.o -o op.so")
    assert done.returncode == 0, done.stdout
    assert_loads("op.so")


def test_an_earlier_build_of_the_module_does_not_hide_a_left_out_source(shop):
    shop.write("pyproject.toml", "")
    shop.write("part.c", defining("part"))
    shop.write("op.c", calling("part"))
    shop.run("gcc", "-shared", "-fPIC", "op.c", "part.c", "-o", "old_op.so")
    done = build("gcc", "-shared", "-fPIC", "op.c", "-o", "op.so")
    assert done.returncode == 0, done.stdout
    os.remove("old_op.so")
    assert_loads("op.so")


def test_an_older_framework_is_installed_by_the_environments_installer(shop):
    venv = tensorflow(shop, "2.22.0")
    shop.write(venv.root / "pyvenv.cfg", (venv.root / "pyvenv.cfg").read_text() + "uv = 0.9\n")
    shop.write("op.cc", OP + "auto ok = tensorflow::Status::OK();")
    done = build("g++", "-shared", "-fPIC", "op.cc", "-o", "op.so", python=venv.python)
    assert f"uv pip install --python {venv.python} 'tensorflow==2.11.*'" in done.stdout


def test_a_library_may_rely_on_the_module_that_needs_it(shop):
    shop.write("helper.c", "int callback(void); int help(void) { return callback(); }")
    shop.write("ext.c", defining("callback") + calling("help"))
    shop.write(
        "make.sh",
        "gcc -shared -fPIC helper.c -o libhelper.so\n"
        "gcc -shared -fPIC ext.c -o ext.so -L. -lhelper '-Wl,-rpath,$ORIGIN'\n",
    )
    done = build("sh", "make.sh")
    assert (done.returncode, done.stdout.count("\n")) == (0, 1)


def test_a_later_step_may_mend_the_file(shop):
    require("patchelf")
    shop.library("lib/libhelper.so", defining("help"))
    shop.write("ext.c", calling("help"))
    script = (
        "gcc -shared -fPIC ext.c -o ext.so -Llib -lhelper; patchelf --set-rpath $PWD/lib ext.so"
    )
    done = build("sh", "-c", script, fix=False)
    assert (done.returncode, done.stdout.count("\n")) == (0, 1)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("auto ok = tensorflow::Status::OK();", "written for TensorFlow 2.11 or older"),
        ("int broken(", "error[not-a-link-error]"),
        ("#include <absent/library.h>", "does not find `absent/library.h`"),
        ("int absent(); int x = absent();", "error[missing-definition]"),
    ],
)
def test_what_no_flag_mends_is_named_though_the_script_ends_well(shop, source, words):
    venv = tensorflow(shop, "2.22.0")
    shop.write("op.cc", f"{OP}\n{source}\n")
    done = build(
        "sh", "-c", "g++ -std=c++11 -shared -fPIC op.cc -o op.so; true", python=venv.python
    )
    assert (done.returncode, words in done.stdout) == (1, True), done.stdout


@pytest.mark.parametrize("linker", ["g++", "clang++"])
def test_a_compiler_that_is_gone_is_named(shop, linker):
    require(linker)
    compiling = "/gone/cuda-8.0/bin/nvcc -c k.cu -o k.o"
    shop.write("make.sh", f"{compiling}\n{linker} -shared k.o -o op.so\n")
    done = build("sh", "make.sh")
    assert (done.returncode, "the build has not made `k.o`" in done.stdout) == (1, True)
    assert "make.sh:1 names /gone/cuda-8.0/bin/nvcc" in done.stderr


def test_a_library_that_the_build_does_not_make_keeps_its_time(shop):
    shop.library("vendor/plugin.so", calling("absent"))
    shop.write("ext.c", "")
    before = snapshot("vendor/plugin.so")
    done = build("gcc", "-shared", "ext.c", "-o", "ext.so")
    assert (done.returncode, "vendor/plugin.so" in done.stderr) == (0, True)
    assert snapshot("vendor/plugin.so") == before


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--fix"], 2, "after `--`"),
        (["make"], 2, "after `--`"),
        (["--", "no-such-program"], 2, "cannot run no-such-program"),
        (["--", "true"], 2, "linked no shared object"),
        (["--", "false"], 1, "ended with status 1"),
    ],
)
def test_builds_that_make_nothing(shop, arguments, status, words):
    done = run("build", *arguments)
    assert (done.returncode, done.stdout, words in done.stderr) == (status, "", True)


@pytest.mark.parametrize("words", [[], ["--strict"], ["--", "other.so"]])
def test_a_folder_named_build_is_still_checked(shop, words):
    shutil.copy(shop.library("build/ext.so"), "other.so")
    done = run("build", *words)
    assert (done.returncode, "build/ext.so: loads" in done.stdout) == (0, True)


def test_a_link_that_forbids_undefined_symbols(frame):
    frame.write(
        "make.sh", "set -e\ng++ -c -fPIC op.cc\ng++ -shared -Wl,--no-undefined op.o -o op.so\n"
    )
    done = build("sh", "make.sh", fix=False)
    assert (done.returncode, "error[cxx11-abi]" in done.stdout) == (1, True)
    assert not Path("op.so").exists()
    done = build("sh", "make.sh")
    assert (done.returncode, "--no-undefined" in corrected_commands(done.stdout)) == (0, True)
    assert_loads("op.so")


def test_headers_that_the_script_finds_its_own_way_are_not_blamed(frame):
    frame.write("op.cc", f"#include <Python.h>\n{USING}")
    script = f"CPATH={sysconfig.get_path('include')} g++ -shared -fPIC op.cc -o op.so"
    done = build("sh", "-c", script, fix=False)
    assert ("cxx11-abi" in done.stdout, "compile-flags" in done.stdout) == (True, False)


def test_a_library_whose_folder_has_moved(frame):
    done = build("g++", "-shared", "-fPIC", "op.cc", "-o", "op.so", "-L/gone/lib", "-lframe")
    assert done.returncode == 0, done.stdout
    assert_loads("op.so")


def test_an_ignored_cause_is_not_corrected(shop):
    shop.write("ext.c", calling("omp_get_max_threads"))
    done = build(
        "gcc",
        "-shared",
        "-fPIC",
        "ext.c",
        "-o",
        "ext.so",
        options=["--ignore=missing-link"],
        fix=False,
    )
    assert (done.returncode, corrected_commands(done.stdout)) == (0, "")


def test_names_stay_text(frame):
    folder = frame.root / "a $(touch hit) `touch hit`;\x1b[31m"
    frame.write(folder / "o p.cc", USING)
    frame.write("make.sh", "cd a*/ && g++ -shared -fPIC o*.cc -o op.so\n")
    done = build("sh", "make.sh", fix=False)
    assert "\x1b" not in done.stdout
    frame.run("bash", "-ec", corrected_commands(done.stdout))
    assert_loads(folder / "op.so")
    assert not list(frame.root.rglob("hit"))
