import os

import pytest

from tests.causes.support import HERE, NEW_ABI, OLD_ABI, assert_loads, diagnose, text_of

HEADERS = "#include <list>\n#include <map>\n#include <string>\n"
TWINS = {
    "return type": ("std::string f()", "f()"),
    "parameter": ("int f(const std::string &)", 'f("")'),
    "global variable": ("std::string version; int f()", "version.clear()"),
    "list": ("int f(std::list<int>)", "f({})"),
    "substitutions": ("int f(std::map<std::string, std::string>, std::string *)", "f({}, 0)"),
}


def pair(shop, declaration, call, library_flag, our_flag, extra="", link="-Wl,--no-as-needed"):
    shop.cxx_library("libf.so", f"{HEADERS}{declaration} {{ return {{}}; }}", library_flag)
    source = f"{HEADERS}extern {declaration}; void run() {{ {call}; }} {extra}"
    return shop.cxx_library("ext.so", source, our_flag, *HERE, link, "-lf")


@pytest.mark.parametrize(("library", "ours"), [(OLD_ABI, NEW_ABI), (NEW_ABI, OLD_ABI)])
@pytest.mark.parametrize("shape", TWINS)
def test_twin_in_the_other_abi(shop, shape, library, ours):
    path = pair(shop, *TWINS[shape], library, ours)
    finding = diagnose(path, "cxx11-abi")
    assert (finding.confidence, finding.fix.compile_flags) == ("proven", (library,))
    assert_loads(shop.rebuild(path, finding.fix))


def test_library_that_the_linker_dropped_for_want_of_a_match(shop):
    path = pair(shop, *TWINS["return type"], OLD_ABI, NEW_ABI, link="-Wl,--as-needed")
    finding = diagnose(path, "cxx11-abi")
    assert "-lf" in finding.fix.link_flags
    assert_loads(shop.rebuild(path, finding.fix))


def test_a_tag_without_a_twin_is_no_abi_fault(shop):
    shop.cxx_library("libf.so", "namespace lib { int old() { return 1; } }", OLD_ABI)
    source = (
        "namespace lib { int old(); std::string fresh(); } void run() { lib::old(); lib::fresh(); }"
    )
    diagnose(shop.cxx_library("ext.so", HEADERS + source, *HERE, "-lf"), "dependency-version")


def test_a_second_fault_is_reported_too(shop):
    extra = 'extern "C" int absent(); int more() { return absent(); }'
    path = pair(shop, *TWINS["return type"], OLD_ABI, NEW_ABI, extra)
    diagnose(path, "cxx11-abi", "unresolved-symbol")


def test_libraries_of_both_abis_leave_no_right_flag(shop):
    shop.cxx_library("libold.so", HEADERS + "std::string f() { return {}; }", OLD_ABI)
    shop.cxx_library("libnew.so", HEADERS + "std::string g() { return {}; }", NEW_ABI)
    source = HEADERS + "std::string f(), g(); void run() { f(); g(); }"
    finding = diagnose(
        shop.cxx_library("ext.so", source, *HERE, "-Wl,--no-as-needed", "-lold", "-lnew"),
        "cxx11-abi",
    )
    assert finding.confidence == "likely"
    assert "`libnew.so` uses the new ABI" in text_of(finding)


def test_objects_that_disagree_with_each_other(shop):
    source = shop.write("part.cc", HEADERS + "std::string part() { return {}; }")
    shop.run("g++", "-c", "-fPIC", OLD_ABI, source, "-o", "part.o")
    path = shop.cxx_library(
        "ext.so", HEADERS + "std::string part(); void run() { part(); }", "part.o"
    )
    finding = diagnose(path, "stale-object")
    shop.run("g++", "-c", "-fPIC", *finding.fix.compile_flags, source, "-o", "part.o")
    assert_loads(shop.rebuild(path, finding.fix))


def test_objects_of_both_abis_that_share_no_strings_are_fine(shop):
    source = shop.write("part.cc", HEADERS + 'int part() { return std::string("x").size(); }')
    shop.run("g++", "-c", "-fPIC", OLD_ABI, source, "-o", "part.o")
    ours = HEADERS + "int part(); std::string run() { return std::to_string(part()); }"
    assert_loads(shop.cxx_library("ext.so", ours, "part.o"))


@pytest.mark.parametrize(
    ("folder", "marker", "stale"),
    [
        ("torch_extensions/py311_cpu/op", "torch_extensions/py311_cpu/op/build.ninja", None),
        ("build/lib.linux-x86_64", "setup.py", "build/temp.linux-x86_64"),
    ],
)
def test_names_the_stale_build_folder(shop, folder, marker, stale):
    shop.write(marker, "")
    shop.write(f"{stale or folder}/op.o", "")
    shop.cxx_library("libf.so", HEADERS + "std::string f() { return {}; }", OLD_ABI)
    source = HEADERS + "std::string f(); void run() { f(); }"
    path = shop.cxx_library(f"{folder}/op.so", source, "-L.", "-lf", f"-Wl,-rpath,{shop.root}")
    removals = tuple(f"rm -r {shop.root}/{one}" for one in (stale, folder) if one)
    mine = [shop.write(name, "") for name in ("build/lib.notes/a.txt", "build/temp.linux-x.log")]
    mine += [] if stale else [shop.write(f"{folder}/op.cpp", "")]
    commands = diagnose(path, "cxx11-abi").fix.commands
    assert commands == (removals if stale else (f"rm {shop.root}/{folder}/op.o",))
    shop.run("bash", "-ec", "\n".join(commands))
    assert all(file.exists() for file in mine)


def test_a_source_that_sets_the_macro_itself(shop):
    shop.cxx_library("libf.so", HEADERS + "std::string f() { return {}; }")
    source = f"#define _GLIBCXX_USE_CXX11_ABI 0\n{HEADERS}std::string f(); void run() {{ f(); }}"
    finding = diagnose(shop.cxx_library("ext.so", source, *HERE, "-lf"), "cxx11-abi")
    assert finding.confidence == "likely"
    assert "`src/ext.so.cc` sets the macro itself" in text_of(finding)


def test_static_library_in_the_other_abi(shop):
    source = shop.write("part.cc", HEADERS + "int put(const std::string &) { return 0; }")
    shop.run("sh", "-c", f"g++ -c -fPIC {OLD_ABI} {source} && ar rcs libpart.a part.o && rm part.*")
    user = HEADERS + 'int put(const std::string &); int run() { return put(""); }'
    path = shop.cxx_library("ext.so", user, "libpart.a")
    finding = diagnose(path, "stale-object")
    assert "libpart.a(part.o)" in finding.message
    assert_loads(shop.rebuild(path, finding.fix))


@pytest.mark.parametrize(("age", "cause"), [(-60, "stale-object"), (60, "signature-mismatch")])
def test_object_from_before_its_source_changed(shop, age, cause):
    source = shop.write("part.cc", "int put(int) { return 0; }")
    shop.run("g++", "-c", "-fPIC", source)
    shop.write("part.cc", "int put(int, int) { return 0; }")
    os.utime("part.o", (source.stat().st_mtime + age,) * 2)
    diagnose(
        shop.cxx_library("ext.so", "int put(int, int); int run() { return put(1, 2); }", "part.o"),
        cause,
    )


def test_a_stale_archive_comes_before_a_fresh_one_that_was_left_out(shop):
    shop.write("setup.py", "")
    source = shop.write("t.cc", "#include <string>\nint twin(std::string) { return 1; }")
    for name, flag in (("old", OLD_ABI), ("new", NEW_ABI)):
        shop.run("g++", "-fPIC", flag, "-c", source, "-o", "t.o")
        shop.run("ar", "rc", f"lib{name}.a", "t.o")
    source.unlink()
    (shop.root / "t.o").unlink()
    user = '#include <string>\nint twin(std::string); int f() { return twin("a"); }'
    finding = diagnose(shop.cxx_library("m.so", user, "-L.", "-lold"), "stale-object")
    assert "libold.a(t.o)" in finding.message
