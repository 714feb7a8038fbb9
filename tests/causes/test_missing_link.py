import shutil

import pytest

from tests.causes.support import HERE, NEW_ABI, OLD_ABI, assert_loads, calling, defining, diagnose

OPENMP = "void run(int *a) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) a[i] = i; }"


def mended(shop, path, **options):
    finding = diagnose(path, "missing-link", **options)
    assert_loads(shop.rebuild(path, finding.fix), **options)
    return finding


def test_library_left_off_the_link(shop):
    shop.library("lib/libhelper.so", defining("help"))
    finding = mended(shop, shop.library("ext/ext.so", calling("help")))
    assert finding.confidence == "proven"
    assert finding.fix.link_flags == (f"-L{shop.root}/lib", "-lhelper", "-Wl,-rpath,$ORIGIN/../lib")


def test_library_before_the_objects(shop):
    shop.library("libhelper.so", defining("help"))
    shop.write("ext.c", calling("help"))
    shop.run(
        "gcc", "-shared", "-fPIC", "-Wl,--as-needed", *HERE, "-lhelper", "ext.c", "-o", "ext.so"
    )
    finding = diagnose(shop.root / "ext.so", "missing-link")
    assert "after the object files" in finding.fix.summary
    assert finding.fix.link_flags == (f"-L{shop.root}", "-lhelper")


def test_library_with_only_a_versioned_name(shop):
    shop.library("libhelper.so.3", defining("help"), "-Wl,-soname,libhelper.so.3")
    assert (
        "-l:libhelper.so.3" in mended(shop, shop.library("ext.so", calling("help"))).fix.link_flags
    )


def test_two_libraries_are_one_finding(shop):
    shop.library("liba.so", defining("first"))
    shop.library("libb.so", defining("second"))
    assert len(mended(shop, shop.library("ext.so", calling("first", "second"))).symbols) == 2


def test_cxx_linked_by_gcc(shop):
    source = shop.write("code.cc", "#include <string>\nstd::string f(const char *s) { return s; }")
    shop.run("g++", "-c", "-fPIC", source, "-o", "code.o")
    assert mended(shop, shop.library("ext.so", "", "code.o")).fix.link_flags == ("-lstdc++",)


def test_openmp_left_off_the_link(shop):
    shop.run("gcc", "-c", "-fPIC", "-fopenmp", shop.write("code.c", OPENMP), "-o", "code.o")
    assert mended(shop, shop.library("ext.so", "", "code.o")).fix.link_flags == ("-fopenmp",)


def test_system_library(shop):
    finding = mended(shop, shop.library("ext.so", calling("lzma_version_number")))
    assert "lzma" in finding.fix.link_flags[-1]


def test_static_library_of_the_project(shop):
    shop.run("gcc", "-c", "-fPIC", shop.write("h.c", defining("help")), "-o", "h.o")
    shop.run("ar", "rcs", "libhelper.a", "h.o")
    assert mended(shop, shop.library("ext.so", calling("help"))).fix.link_flags[0].endswith(".a")


def test_well_known_library_that_is_not_installed(shop):
    finding = diagnose(shop.library("ext.so", calling("cufftNoSuchPlan")), "missing-link")
    assert (finding.confidence, finding.fix.link_flags) == ("likely", ("-lcufft",))


@pytest.mark.parametrize(("library", "ours"), [(OLD_ABI, NEW_ABI), (NEW_ABI, OLD_ABI)])
def test_a_missing_link_does_not_hide_a_wrong_abi(shop, library, ours):
    header = "#include <string>\nstd::string name();"
    shop.cxx_library("libhelper.so", header + 'std::string name() { return "x"; }', library)
    path = shop.cxx_library("ext.so", header + "int run() { return name().size(); }", ours)
    findings = diagnose(path, "missing-link", "cxx11-abi")
    assert {finding.confidence for finding in findings} == {"proven"}
    assert_loads(shop.rebuild(path, *(finding.fix for finding in findings)))


def test_one_of_two_providers_is_not_proven(shop):
    shop.library("liba.so", defining("help"))
    shop.library("libb.so", defining("help"))
    assert diagnose(shop.library("ext.so", calling("help")), "missing-link").confidence == "likely"


def test_a_provider_that_cannot_load_is_not_proven(shop):
    shop.library("libhelper.so", defining("help") + calling("absent"))
    link, _ = diagnose(shop.library("ext.so", calling("help")), "missing-link", "unresolved-symbol")
    assert link.confidence == "likely"


def test_a_provider_that_forgot_a_library_of_its_own(shop):
    shop.library("libbase.so", defining("base"))
    shop.library("libhelper.so", defining("help") + calling("base"))
    path = shop.library("ext.so", calling("help"))
    findings = diagnose(path, "missing-link", "missing-link")
    assert_loads(shop.rebuild(path, *(finding.fix for finding in findings)))


def test_provider_on_the_files_search_path_outside_its_project(shop, tmp_path_factory):
    sdk = shop.library("libhelper.so", defining("help")).rename(
        tmp_path_factory.mktemp("sdk") / "libhelper.so"
    )
    mended(shop, shop.library("ext.so", calling("help"), f"-Wl,-rpath,{sdk.parent}"))


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("other/libmodule.so", defining("help", "PyInit_libmodule")),
        ("other.libs/libhelper-1a2b3c4d.so", defining("help")),
    ],
    ids=["an extension module", "a vendored library"],
)
def test_never_suggested(shop, name, source):
    venv = shop.environment()
    shop.library(f"{venv.site.relative_to(shop.root)}/{name}", source)
    shutil.rmtree("src")  # or its source would count as the project's
    diagnose(shop.library("ext.so", calling("help")), "unresolved-symbol", python=venv.python)
