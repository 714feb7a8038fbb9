import os
import sys

import pytest

from tests.causes.support import HERE, assert_loads, calling, defining, diagnose, text_of

KINDS = {
    "key function": (
        "struct Shape { virtual int area(); }; void *run() { return new Shape; }",
        "key function of `Shape`",
    ),
    "static member": (
        "struct Pool { static int size; }; int run() { return Pool::size; }",
        "define `Pool::size`",
    ),
    "template": (
        "namespace app { template <class T> T twice(T); int run() { return twice(1); } }",
        "instantiate",
    ),
    "method": (
        "namespace app { struct A { int f(); int g(); }; int A::f() { return g(); } }",
        "add the source",
    ),
    "kernel launcher": ("void launch_pool(float *); void run() { launch_pool(0); }", "`.cu`"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds(shop, kind):
    source, advice = KINDS[kind]
    finding = diagnose(shop.cxx_library("ext.so", source), "missing-definition")
    assert advice in finding.fix.summary
    assert finding.confidence != "proven"


def test_object_left_out_of_the_link(shop):
    shop.run("gcc", "-c", "-fPIC", shop.write("part.c", defining("part")), "-o", "part.o")
    path = shop.library("ext.so", calling("part"))
    assert_loads(shop.rebuild(path, diagnose(path, "missing-definition").fix))


def test_source_left_out_of_the_build(shop):
    shop.write("kernels/pool.cu", 'extern "C" void pool(float *data)\n{\n}\n')
    finding = diagnose(shop.library("ext.so", calling("pool")), "missing-definition")
    assert "kernels/pool.cu" in finding.fix.summary


def test_a_call_in_a_condition_is_no_definition(shop):
    shop.write("other.c", "void f(void) { if (pool(1)) { } }")
    diagnose(shop.library("ext.so", calling("pool")), "unresolved-symbol")


def test_c99_inline_without_an_external_definition(shop):
    source = "inline int aux(int x) { return x; }\nint run(void) { return aux(1); }"
    finding = diagnose(shop.library("ext.so", source, "-std=c99", "-O0"), "missing-definition")
    assert "static inline" in finding.fix.summary


def test_debug_information_names_the_source(shop):
    finding = diagnose(shop.cxx_library("ext.so", KINDS["method"][0], "-g"), "missing-definition")
    assert "ext.so.cc:1 refers to `app::A::g()`" in text_of(finding)


def test_instance_that_a_library_never_made(shop):
    template = "namespace geo { template <class T> T area(T); }"
    shop.cxx_library("libgeo.so", template + "template <> int geo::area(int x) { return x; }")
    path = shop.cxx_library(
        "ext.so",
        template + "double run() { return geo::area(1) + geo::area(1.0); }",
        *HERE,
        "-lgeo",
    )
    diagnose(path, "missing-definition")


def test_typeinfo_that_an_unlinked_library_has_is_a_missing_link(shop):
    base = "struct Shape { virtual int area(); };"
    shop.cxx_library("libshape.so", base + "int Shape::area() { return 0; }")
    diagnose(shop.cxx_library("ext.so", base + "void *run() { return new Shape; }"), "missing-link")


@pytest.mark.parametrize(
    "source",
    [
        'extern "C" { ' + calling("zork") + "}",
        "namespace vendor { int f(); } int run() { return vendor::f(); }",
    ],
)
def test_no_evidence_gives_no_cause(shop, source):
    assert (
        diagnose(shop.cxx_library("ext.so", source), "unresolved-symbol").confidence == "possible"
    )


@pytest.mark.parametrize(("name", "compiler"), [("lzma_version_number", "gcc"), ("select", "g++")])
def test_own_function_with_the_name_of_a_system_one(shop, name, compiler):
    if "lzma" in name and os.path.exists(f"{sys.base_prefix}/lib/liblzma.so.5"):
        pytest.skip("this Python has a liblzma of its own")
    shop.write("own.c", defining(name))
    diagnose(shop.library("ext.so", calling(name), compiler=compiler), "missing-definition")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (defining("geo_new"), "missing-definition"),
        (defining("geo_old", "geo_new"), "dependency-version"),
    ],
    ids=["a source of the file", "the source of a library that is out of date"],
)
def test_function_with_a_librarys_prefix(shop, source, cause):
    shop.library("libgeo.so", defining("geo_old"))
    shop.write("more.c", source)
    diagnose(shop.library("ext.so", calling("geo_old", "geo_new"), *HERE, "-lgeo"), cause)
