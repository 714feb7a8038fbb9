"""The causes, through --sysroot, on systems that differ from this one."""

import pytest

import symcheck
from tests.causes.support import HERE, calling, defining
from tests.real.roots import root_of

pytestmark = pytest.mark.real


def findings(path, root):
    return [(f.cause, f.severity) for f in symcheck.check(path, sysroot=root_of(root)).findings]


def test_executable_stack_is_an_error_from_glibc_2_41(shop):
    path = shop.library("ext.so", "", "-Wl,-z,execstack")
    assert findings(path, "trixie") == [("executable-stack", "error")]


def test_old_glibc(shop):
    path = shop.library("ext.so", calling("pthread_create"))
    (finding,) = symcheck.check(path, sysroot=root_of("conda-2.17")).findings
    assert finding.message == "needs glibc 2.34, but this system has 2.17"
    assert [symbol.name for symbol in finding.symbols] == ["pthread_create"]


def test_a_files_own_libraries_come_along_and_this_machines_do_not(shop):
    shop.library("libdep.so", defining("f"))
    assert findings(shop.library("ext.so", calling("f"), *HERE, "-ldep"), "trixie") == []
    path = shop.library("omp.so", calling("omp_get_num_threads"), "-fopenmp")
    assert findings(path, "trixie") == [("library-not-found", "error")]


def test_a_path_into_the_root():
    root = root_of("trixie")
    (result,) = symcheck.check(root / "usr/lib/x86_64-linux-gnu/libz.so.1", sysroot=root).results
    assert (result.path, result.verdict) == ("/usr/lib/x86_64-linux-gnu/libz.so.1", "loads")
