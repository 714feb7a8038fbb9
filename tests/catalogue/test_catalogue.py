"""The shipped data, against facts known from release notes and from the real loader."""

import platform
import re
import shutil
import subprocess

import pytest
from packaging.version import Version

from symcheck.catalogue.blocks import CatalogueError
from symcheck.catalogue.queries import DATA, PACKAGES, Catalogue
from symcheck.symbols import demangle

CATALOGUE = Catalogue()
NODE_NAME = "_ZNK5torch8autograd4Node4nameEv"
OP_KERNEL = "_ZTIN10tensorflow8OpKernelE"
COMMON = ["malloc", "_Znwm", "_ZNSs6appendEPKc", "PyList_New", "cblas_sgemm", "_ZN4absl1fEv"]
ABSL_2023 = "_ZN4absl12lts_202308025Mutex4LockEv"


def minors(versions):
    return list(dict.fromkeys(".".join(version.split(".")[:2]) for version in versions))


def release(package, version):
    return next(one for one in CATALOGUE.releases(package) if one.version == version)


@pytest.mark.parametrize(
    ("package", "major", "first", "last"),
    [
        ("torch", 1, 0, 13),
        ("torch", 2, 0, 16),
        ("tensorflow", 1, 2, 15),
        ("tensorflow", 2, 0, 22),
        ("cpython", 2, 7, 7),
        ("cpython", 3, 4, 15),
    ],
)
def test_no_minor_release_is_missing(package, major, first, last):
    covered = minors(one.version for one in CATALOGUE.releases(package))
    assert {f"{major}.{minor}" for minor in range(first, last + 1)} <= set(covered)


@pytest.mark.parametrize("package", PACKAGES)
def test_releases_are_in_order_and_say_where_they_came_from(package):
    releases = CATALOGUE.releases(package)
    assert releases
    assert list(releases) == sorted(releases, key=lambda one: Version(one.version))
    for one in releases:
        assert one.version in one.source
        assert len(one.sha256) == 64
        assert one.libraries
        assert one.distributions or one.conda


def test_data_is_within_its_budget():
    assert sum(file.stat().st_size for file in DATA.iterdir()) < 15_000_000


@pytest.mark.parametrize(
    ("package", "version", "abi", "cudnn"),
    [
        ("torch", "2.3.1", 0, 8),
        ("torch", "2.6.0", 0, 9),
        ("torch", "2.7.0", 1, 9),
        ("tensorflow", "1.2.1", 0, 5),
        ("tensorflow", "1.8.0", 0, 7),
        ("tensorflow", "1.14.0", None, 7),
        ("tensorflow", "2.8.4", 0, 8),
        ("tensorflow", "2.9.0", 1, 8),
        ("tensorflow", "2.18.0", 1, 9),
    ],
)
def test_string_abi_and_cudnn(package, version, abi, cudnn):
    assert release(package, version).string_abi == abi
    assert f"libcudnn.so.{cudnn}" in release(package, version).needs


@pytest.mark.parametrize(
    ("name", "package", "present", "absent"),
    [
        ("cudnnGetConvolutionBackwardDataAlgorithm", "cudnn", "7.6.5.32", "8.0.5.39"),
        ("ncclCommRegister", "nccl", "2.19.3", "2.18.3"),
        ("__nvJitLinkComplete_12_4", "nvjitlink", "12.4.99", "12.3.101"),
        ("cudaMallocAsync", "cuda-runtime", "11.2.2", "11.1.1"),
        ("PyString_FromString", "cpython", "2.7.15", "3.6.0"),
        ("PySlice_AdjustIndices", "cpython", "3.6.1", "3.6.0"),
        ("PyCMethod_New", "cpython", "3.9.0", "3.8.20"),
        ("PyUnicode_AsUnicode", "cpython", "3.11.9", "3.12.0"),
        ("_ZSt28__throw_bad_array_new_lengthv", "libstdc++", "11.1.0", "10.4.0"),
        ("getrandom", "glibc", "2.28", "2.17"),
        (OP_KERNEL, "tensorflow", "1.8.0", None),
    ],
)
def test_when_a_name_came_or_went(name, package, present, absent):
    found = CATALOGUE.having(name)
    assert list(found) == [package]
    assert present in found[package]
    assert absent is None or release(package, absent).version not in found[package]


def test_any_spelling_in_either_abi_gives_one_answer():
    twin = NODE_NAME.replace("nameEv", "nameB5cxx11Ev")
    answers = [CATALOGUE.having(name) for name in (NODE_NAME, twin, demangle(twin))]
    assert answers[0] == answers[1] == answers[2]
    assert {"2.6.0", "2.7.0"} <= set(answers[0]["torch"])


@pytest.mark.parametrize("name", ["", "no_such_name", "_ZN", "at::(((", "\udcff", "a" * 100_000])
def test_odd_names_are_unknown(name):
    assert CATALOGUE.having(name) == CATALOGUE.built_for([name], [name]) == {}
    assert CATALOGUE.library_of("torch", name) is None
    assert CATALOGUE.symbol_version("glibc", name) is None


@pytest.mark.parametrize(
    ("package", "name", "version", "library"),
    [
        ("torch", "THPVariableClass", None, "libtorch_python.so"),
        ("torch", "c10::cuda::device_count()", None, "libc10_cuda.so"),
        ("torch", NODE_NAME, "2.7.0", "libtorch_cpu.so"),
        ("torch", NODE_NAME, "1.4.0", "libtorch.so"),
        ("tensorflow", OP_KERNEL, None, "libtensorflow_framework.so.2"),
        ("tensorflow", OP_KERNEL, "1.2.1", "_pywrap_tensorflow_internal.so"),
        ("glibc", "dlopen", "2.28", "libdl.so.2"),
        ("glibc", "dlopen", None, "libc.so.6"),
        ("numpy", "dlopen", None, None),
    ],
)
def test_library_of(package, name, version, library):
    assert CATALOGUE.library_of(package, name, version) == library


@pytest.mark.parametrize(
    ("package", "name", "version"),
    [
        ("libstdc++", "std::__throw_bad_array_new_length()", "GLIBCXX_3.4.29"),
        ("libstdc++", "_ZNSs6appendEPKc", "GLIBCXX_3.4"),
        (
            "libstdc++",
            "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc",
            "GLIBCXX_3.4.21",
        ),
        ("libstdc++", "_ZdlPvm", "CXXABI_1.3.9"),
        ("glibc", "memcpy", "GLIBC_2.2.5"),
        ("glibc", "__isoc23_strtol", "GLIBC_2.38"),
    ],
)
def test_symbol_version(package, name, version):
    assert CATALOGUE.symbol_version(package, name) == version


@pytest.mark.parametrize(
    ("version", "gcc"),
    [
        ("GLIBCXX_3.4.19", "4.8.3"),
        ("GLIBCXX_3.4.21", "5"),
        ("GLIBCXX_3.4.28", "9.3"),
        ("GLIBCXX_3.4.29", "11"),
        ("GLIBCXX_3.4.32", "13.2"),
        ("CXXABI_1.3.9", "5"),
        ("CXXABI_1.3.15", "14"),
        ("GLIBCXX_3.4.99", None),
    ],
)
def test_gcc_release(version, gcc):
    assert CATALOGUE.gcc_release(version) == gcc


def test_others_names_claim_no_package():
    assert CATALOGUE.having(ABSL_2023).keys() == {"tensorflow"}
    assert CATALOGUE.built_for([*COMMON, ABSL_2023], ["libc.so.6", "libtorchvision.so"]) == {}


def test_others_names_exclude_no_release():
    assert CATALOGUE.built_for([NODE_NAME, *COMMON], []) == CATALOGUE.having(NODE_NAME)


def test_bundled_names_narrow_unless_they_come_from_elsewhere():
    everything = CATALOGUE.built_for([OP_KERNEL], [])
    narrowed = CATALOGUE.built_for([OP_KERNEL, ABSL_2023], [])
    assert minors(narrowed["tensorflow"]) == ["2.16", "2.17", "2.18", "2.19"]
    assert CATALOGUE.built_for([OP_KERNEL, ABSL_2023], ["libabsl_base.so.2308.0.0"]) == everything
    old = CATALOGUE.built_for([OP_KERNEL, ABSL_2023], ["libtensorflow_framework.so.1"])
    assert {"1.14", "1.15"} <= set(minors(old["tensorflow"]))


def test_another_builds_protobuf_does_not_exclude_its_release():
    generated = "_ZN10tensorflow7NodeDef7_table_E"
    assert "2.19.1" not in CATALOGUE.having(generated)["tensorflow"]
    assert "2.19.1" not in CATALOGUE.built_for([generated], [])["tensorflow"]
    assert "2.19.1" in CATALOGUE.built_for([generated], ["libprotobuf.so.31.1.0"])["tensorflow"]


@pytest.mark.parametrize(
    ("needed", "package", "expected"),
    [
        ("libcudnn.so.7", "cudnn", ["7.6"]),
        ("libcudnn.so.5", "cudnn", []),
        ("libcudart-80664282.so.10.2", "cuda-runtime", ["10.2"]),
        ("libcudart.faf08d9a.so.10.1", "cuda-runtime", ["10.1"]),
        ("libtensorflow_framework.so.1", "tensorflow", ["1.14", "1.15"]),
    ],
)
def test_a_needed_library_is_evidence(needed, package, expected):
    assert minors(CATALOGUE.built_for([], [needed])[package]) == expected


def test_a_library_that_only_other_builds_have_excludes_nothing():
    assert CATALOGUE.built_for([NODE_NAME], ["libtorch_hip.so"]) == CATALOGUE.having(NODE_NAME)


def test_names_from_different_eras_fit_no_release():
    names = ["cudnnGetConvolutionBackwardDataAlgorithm", "cudnnBackendExecute"]
    assert CATALOGUE.built_for(names, []) == {"cudnn": ()}


def test_unknown_imports_are_reported_apart():
    future = "_ZN3c106future5thingEv"
    names = [NODE_NAME, future, "_ZN4mine1fEv", "_ZN3tsl4mine1fEv", *COMMON]
    assert CATALOGUE.unknown_imports(names) == {"torch": (future,)}
    assert CATALOGUE.built_for(names, []) == CATALOGUE.having(NODE_NAME)
    assert CATALOGUE.unknown_imports([NODE_NAME]) == {}


def test_data_is_opened_only_when_asked_for(tmp_path):
    shutil.copy(DATA / "glibc.bin", tmp_path)
    catalogue = Catalogue(tmp_path)
    assert catalogue.symbol_version("glibc", "memcpy")
    assert catalogue.built_for(COMMON, ["libc.so.6"]) == {}
    with pytest.raises(CatalogueError, match=r"torch\.bin"):
        catalogue.having("memcpy")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the catalogue is of x86-64 builds")
@pytest.mark.parametrize(
    ("package", "soname"), [("libstdc++", "libstdc++.so.6"), ("glibc", "libc.so.6")]
)
def test_agrees_with_nm_on_this_machine(package, soname, toolchain):
    """If only some C++ names fail, `portable_neutral` has changed, and the data must be remade."""
    path = subprocess.check_output(["gcc", f"-print-file-name={soname}"], text=True).strip()
    listing = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)
    known = {version for one in CATALOGUE.releases(package) for version in one.symbol_versions}
    pairs = [
        pair for pair in re.findall(r"(\w+)@+(\w+_[.\d]+)$", listing, re.M) if pair[1] in known
    ]
    assert len(pairs) > 1000
    assert [(n, v) for n, v in pairs if v not in CATALOGUE.symbol_versions(package, n)] == []
