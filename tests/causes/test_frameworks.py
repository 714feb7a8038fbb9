"""Miniatures laid out as TensorFlow and torch are; tests/real has the real ones."""

import pytest

import symcheck
from tests.causes.support import NEW_ABI, OLD_ABI, assert_loads, diagnose, text_of

TF_HEADER = """
#include <string>
namespace tensorflow {
struct OpKernel { virtual ~OpKernel(); };
namespace internal { struct CheckOpMessageBuilder { std::string *NewString(); }; }
int Name(const std::string &);
}
"""
TF_LIBRARY = """
tensorflow::OpKernel::~OpKernel() {}
std::string *tensorflow::internal::CheckOpMessageBuilder::NewString() { return new std::string; }
int tensorflow::Name(const std::string &) { return 0; }
"""
TF_OP = """
struct Op : tensorflow::OpKernel {} op;
void *run(tensorflow::internal::CheckOpMessageBuilder *builder) { return builder->NewString(); }
"""
SET_DEVICE = "namespace c10 { namespace cuda { int SetDevice(%s)%s } }"
RETAIN = "namespace c10 { int retain()%s }"


def install(shop, venv, name, library, source, *flags, version, distribution=None):
    folder = venv.site.relative_to(shop.root) / name
    path = shop.cxx_library(
        f"{folder}/{library}", source, f"-Wl,-soname,{library.rpartition('/')[2]}", *flags
    )
    shop.write(f"{folder}/__init__.py", f"import ctypes\nctypes.CDLL({str(path)!r})\n")
    venv.register(distribution or name, version, [path])
    return path


@pytest.fixture
def venv(shop):
    return shop.environment()


@pytest.mark.parametrize(
    ("library", "version", "abi", "flag"),
    [
        ("libtensorflow_framework.so", "1.8.0", OLD_ABI, "-ltensorflow_framework"),
        ("libtensorflow_framework.so.1", "1.14.0", NEW_ABI, "-l:libtensorflow_framework.so.1"),
    ],
    ids=["as from pip", "as from conda"],
)
def test_op_with_both_faults(shop, venv, library, version, abi, flag):
    install(
        shop,
        venv,
        "tensorflow",
        library,
        TF_HEADER + TF_LIBRARY,
        abi,
        version=version,
        distribution="tf-nightly",
    )
    path = shop.cxx_library("op.so", TF_HEADER + TF_OP, NEW_ABI if abi == OLD_ABI else OLD_ABI)
    link, string_abi = diagnose(path, "missing-link", "cxx11-abi", python=venv.python)
    assert link.fix.link_flags == (f"-L{venv.site}/tensorflow", flag)
    assert f"TensorFlow {version}" in string_abi.message
    assert abi in symcheck.flags("tensorflow", venv.python).compile_flags
    assert_loads(shop.rebuild(path, link.fix, string_abi.fix), python=venv.python)
    finding = diagnose(path, "library-unreachable", python=venv.python, after="none")
    assert "`import tensorflow`" in finding.fix.summary


def test_the_ops_own_gpu_functor_is_not_the_frameworks(shop, venv):
    library = install(
        shop,
        venv,
        "tensorflow",
        "libtensorflow_framework.so",
        TF_HEADER + TF_LIBRARY,
        version="1.8.0",
    )
    functor = "namespace tensorflow { bool LaunchOnGpu(); bool go() { return LaunchOnGpu(); } }"
    diagnose(
        shop.cxx_library("op.so", TF_HEADER + TF_OP + functor, library),
        "missing-definition",
        python=venv.python,
    )


def test_a_name_of_the_framework_that_does_not_demangle(shop, venv):
    source, name = TF_HEADER + TF_LIBRARY, "_ZTIN10tensorflow8OpKe__rnelE"
    library = install(
        shop, venv, "tensorflow", "libtensorflow_framework.so", source, version="1.8.0"
    )
    garbled = f'extern "C" void {name}(); void go() {{ {name}(); }}'
    report = symcheck.check(
        shop.cxx_library("op.so", TF_HEADER + TF_OP + garbled, library), venv.python
    )
    assert report.results[0].verdict == "fails" and name in str(report)


def test_linked_to_another_majors_library(shop, venv):
    old = shop.cxx_library(
        "old.so", TF_HEADER + TF_LIBRARY, "-Wl,-soname,libtensorflow_framework.so.1"
    )
    install(
        shop,
        venv,
        "tensorflow",
        "libtensorflow_framework.so.2",
        TF_HEADER + TF_LIBRARY,
        version="2.15.1",
    )
    finding = diagnose(
        shop.cxx_library("op.so", TF_HEADER + TF_OP, old), "framework-version", python=venv.python
    )
    assert "built for TensorFlow 1.14 or 1.15, but 2.15.1" in finding.message


def test_framework_that_is_not_installed(shop, venv):
    old = shop.cxx_library(
        "old.so", TF_HEADER + TF_LIBRARY, "-Wl,-soname,libtensorflow_framework.so.1"
    )
    path = shop.cxx_library("op.so", TF_HEADER + TF_OP, old)
    assert (
        "tensorflow==1.15"
        in diagnose(path, "library-not-found", python=venv.python).fix.commands[0]
    )
    assert symcheck.check(path, venv.python).results[0].built_for[0].package == "tensorflow"
    with pytest.raises(symcheck.InputError, match="not installed"):
        symcheck.check(path, venv.python, after="tensorflow")


def torch_extension(shop, venv, version, name="ext.so"):
    """Built against the SetDevice that came in torch 2.9, and run on the one before."""
    source = SET_DEVICE % ("signed char", "{ return 0; }")
    library = install(shop, venv, "torch", "lib/libc10_cuda.so", source, version=version)
    user = (
        SET_DEVICE % ("signed char, bool", ";") + "int run() { return c10::cuda::SetDevice(0, 1); }"
    )
    return shop.cxx_library(name, user, "-Wl,--no-as-needed", library)


def test_built_for_a_later_torch(shop, venv):
    finding = diagnose(
        torch_extension(shop, venv, "2.6.0+cu124"), "framework-version", python=venv.python
    )
    assert "came in torch 2." in text_of(finding)
    commands = [command for fix in finding.fix.alternatives for command in fix.commands]
    assert commands[0].endswith("+cu124")


def test_a_pin_gives_the_release_and_every_way_out(shop, venv):
    path = torch_extension(shop, venv, "2.6.0", f"{venv.site.relative_to(shop.root)}/ext.so")
    venv.register("addon", "0.3", [path], requires=["torch==2.9.0"])
    finding = diagnose(path, "framework-version", python=venv.python)
    move, rebuild = finding.fix.alternatives
    assert finding.fix.commands[0].endswith(" 'addon<0.3' torch==2.6.0")
    assert move.commands == (f"pip --python {venv.python} install torch==2.9.0",)
    backend, build = rebuild.commands
    assert backend.endswith("install setuptools") and "--no-cache-dir --no-build-isolation" in build


def test_a_release_newer_than_the_catalogue_is_unknown(shop, venv):
    finding = diagnose(
        torch_extension(shop, venv, "9.0.0"), "framework-version", python=venv.python
    )
    assert "9.0.0 is unknown" in text_of(finding)


def test_a_file_from_beyond_the_catalogue(shop, venv):
    library = install(shop, venv, "torch", "lib/libc10.so", "", version="2.6.0")
    source = RETAIN % ";" + "int run() { return c10::retain(); }"
    path = shop.cxx_library("ext.so", source, "-Wl,--no-as-needed", library)
    assert "is unknown" in text_of(diagnose(path, "framework-version", python=venv.python))
    assert symcheck.check(path, venv.python).results[0].built_for == (("torch", ()),)


def test_cuda_extension_on_a_cpu_build(shop, venv):
    cuda = shop.cxx_library("cuda.so", RETAIN % "{ return 0; }", "-Wl,-soname,libc10_cuda.so")
    install(shop, venv, "torch", "lib/libc10.so", "", version="2.6.0+cpu")
    path = shop.cxx_library("ext.so", RETAIN % ";" + "int run() { return c10::retain(); }", cuda)
    assert "CPU build" in diagnose(path, "framework-version", python=venv.python).message


def test_libtorch_python_left_off(shop, venv):
    lib = install(shop, venv, "torch", "lib/libc10.so", RETAIN % "{ return 0; }", version="2.6.0")
    shop.cxx_library(
        f"{lib.parent.relative_to(shop.root)}/libtorch_python.so",
        "int cast() { return 0; }",
        "-Wl,-soname,libtorch_python.so",
    )
    shop.write(
        lib.parent.parent / "__init__.py",
        f"import ctypes, glob\n[*map(ctypes.CDLL, glob.glob('{lib.parent}/*'))]",
    )
    path = shop.cxx_library(
        "ext.so", RETAIN % ";" + "int cast(); int run() { return c10::retain() + cast(); }", lib
    )
    finding = diagnose(path, "missing-link", python=venv.python)
    assert finding.fix.link_flags == (f"-L{lib.parent}", "-ltorch_python")
    assert_loads(shop.rebuild(path, finding.fix), python=venv.python)


def test_checking_runs_none_of_the_frameworks_code(shop, venv):
    library = install(
        shop, venv, "torch", "lib/libc10.so", RETAIN % "{ return 0; }", version="2.6.0"
    )
    shop.write(library.parent.parent / "__init__.py", "open('imported', 'w')")
    constructor = '#include <cstdio>\nstatic auto file = fopen("loaded", "w");'
    path = shop.cxx_library(
        "ext.so", constructor + RETAIN % ";" + "int run() { return c10::retain(); }", library
    )
    assert symcheck.check(path, venv.python).results[0].assumes == ("import torch",)
    assert not (shop.root / "imported").exists()
    assert not (shop.root / "loaded").exists()
