"""extern-c, signature-mismatch, not-exported and dependency-version, which look alike."""

import re

import pytest

from tests.causes.support import HERE, assert_loads, calling, defining, diagnose, text_of


def pair(shop, library, user, *, library_flags=(), user_flags=(), compilers=("g++", "g++")):
    shop.library("libf.so", library, *library_flags, compiler=compilers[0])
    flags = (*user_flags, *HERE, "-Wl,--no-as-needed", "-lf")
    return shop.library("ext.so", user, *flags, compiler=compilers[1])


@pytest.mark.parametrize("compilers", [("gcc", "g++"), ("g++", "gcc")])
def test_c_against_cxx_linkage(shop, compilers):
    finding = diagnose(
        pair(shop, defining("solve"), calling("solve"), compilers=compilers), "extern-c"
    )
    assert finding.confidence == "proven"
    assert ("asks for a C++" in finding.message) == (compilers[1] == "g++")


@pytest.mark.parametrize(
    ("library", "compiler", "flag", "cause"),
    [
        (defining("solve"), "gcc", "-O0", "extern-c"),
        (defining("solve"), "g++", "-fvisibility=hidden", "not-exported"),
        ("int solve(int) { return 0; }", "g++", "-O0", "signature-mismatch"),
    ],
)
def test_library_that_the_linker_dropped_for_want_of_a_match(shop, library, compiler, flag, cause):
    shop.library("libf.so", library, flag, compiler=compiler)
    diagnose(shop.cxx_library("ext.so", calling("solve"), *HERE, "-Wl,--as-needed", "-lf"), cause)


def test_system_c_library_declared_for_cxx(shop):
    path = shop.cxx_library("ext.so", calling("lzma_version_number"))
    assert any(re.match("-l.*lzma", flag) for flag in diagnose(path, "extern-c").fix.link_flags)


def test_fortran_underscore(shop):
    routine = "subroutine solve()\nend subroutine\n"
    path = pair(shop, routine, calling("solve"), compilers=("gfortran", "gcc"))
    assert "`solve_`" in diagnose(path, "extern-c").fix.summary


def test_linkage_between_a_files_own_sources(shop):
    shop.run("gcc", "-c", "-fPIC", shop.write("part.c", defining("solve")), "-o", "part.o")
    diagnose(shop.cxx_library("ext.so", calling("solve"), "part.o"), "extern-c")


def test_a_method_is_not_the_c_function_of_its_name(shop):
    source = "struct File { int close(); }; int run(File *f) { return f->close(); }"
    diagnose(shop.cxx_library("ext.so", source), "missing-definition")


@pytest.mark.parametrize(
    ("library", "user", "word"),
    [
        ("int f(long) { return 0; }", "int f(int); int run() { return f(1); }", "parameters"),
        (
            "struct A { int get() const; }; int A::get() const { return 0; }",
            "struct A { int get(); }; int run(A *a) { return a->get(); }",
            "constness",
        ),
        (
            "namespace absl { inline namespace lts_20240116 { int f() { return 0; } } }",
            "namespace absl { inline namespace lts_20230802 { int f(); } }"
            "int run() { return absl::f(); }",
            "inline namespace",
        ),
    ],
    ids=["parameters", "constness", "inline namespace"],
)
def test_signatures(shop, library, user, word):
    finding = diagnose(pair(shop, library, user), "signature-mismatch")
    assert word in finding.message
    assert finding.confidence == "likely"
    assert finding.to_dict()["evidence"][0].startswith("needs ")


@pytest.mark.parametrize(("library", "ours"), [("14", "17"), ("17", "14")])
def test_cxx_standard(shop, library, ours):
    header = """
        #if __cplusplus >= 201703
        #include <string_view>
        namespace absl { using std::string_view; }
        #else
        namespace absl { class string_view {}; }
        #endif
        int parse(absl::string_view);
    """
    sources = (
        header + "int parse(absl::string_view) { return 0; }",
        header + "int run() { return parse({}); }",
    )
    path = pair(
        shop, *sources, library_flags=[f"-std=c++{library}"], user_flags=[f"-std=c++{ours}"]
    )
    assert_loads(shop.rebuild(path, diagnose(path, "signature-mismatch").fix))


def test_libcxx_against_libstdcxx(shop):
    header = "#include <string>\nint parse(const std::string &);"
    sources = (
        header + "int parse(const std::string &) { return 0; }",
        header + 'int run() { return parse(""); }',
    )
    path = pair(shop, *sources, user_flags=["-stdlib=libc++"], compilers=("g++", "clang++"))
    assert_loads(shop.rebuild(path, diagnose(path, "signature-mismatch").fix))


def test_an_overload_in_an_unlinked_library_is_a_missing_link(shop):
    shop.cxx_library("libmore.so", "int f(int) { return 0; }")
    diagnose(
        pair(shop, "int f(long) { return 0; }", "int f(int); int run() { return f(1); }"),
        "missing-link",
    )


@pytest.mark.parametrize("flag", ["-fvisibility=hidden", "-Wl,--version-script=hide.map"])
def test_hidden_definition(shop, flag):
    shop.write("hide.map", "{ local: *; };")
    header = "#include <string>\nstd::string name();"
    path = pair(
        shop,
        header + "std::string name() { return {}; }",
        header + "void run() { name(); }",
        library_flags=[flag],
    )
    assert "`libf.so`" in diagnose(path, "not-exported").message


def test_a_stripped_library_gives_no_evidence_of_hiding(shop):
    path = pair(
        shop,
        defining("solve"),
        calling("solve"),
        library_flags=["-fvisibility=hidden", "-s"],
        compilers=("gcc", "gcc"),
    )
    assert diagnose(path, "dependency-version").confidence == "possible"


def test_many_misses_from_one_skew_are_one_finding(shop):
    library = "".join(f"int f{n}(long) {{ return 0; }}" for n in range(20))
    declared = "".join(f"int f{n}(int);" for n in range(40))
    calls = " + ".join(f"lib::f{n}(1)" for n in range(40))
    path = pair(
        shop,
        f"namespace lib {{ {library} }}",
        f"namespace lib {{ {declared} }} int run() {{ return {calls}; }}",
    )
    assert len(diagnose(path, "dependency-version").symbols) == 40


def test_function_that_an_older_c_library_lacks(shop):
    sources = (defining("dht_start"), calling("dht_start", "dht_shutdown"))
    finding = diagnose(pair(shop, *sources, compilers=("gcc", "gcc")), "dependency-version")
    assert "`libf.so`" in finding.message


def test_symbol_version_that_an_older_library_lacks(shop):
    shop.write("new.map", "F_1 { global: one; }; F_2 { global: two; };")
    shop.write("old.map", "F_1 { global: one; };")
    sources = (defining("one", "two"), calling("one", "two"))
    path = pair(
        shop, *sources, library_flags=["-Wl,--version-script=new.map"], compilers=("gcc", "gcc")
    )
    shop.library("libf.so", defining("one"), "-Wl,--version-script=old.map")
    assert "`F_2`" in text_of(diagnose(path, "dependency-version"))


def test_old_nccl_says_which_release_to_install(shop):
    venv = shop.environment()
    folder = venv.site / "nvidia/nccl/lib"
    nccl = shop.library(
        f"{folder.relative_to(shop.root)}/libnccl.so.2",
        defining("ncclGetVersion"),
        "-Wl,-soname,libnccl.so.2",
    )
    venv.register("nvidia-nccl-cu12", "2.18.1", [nccl], installer="uv")
    path = shop.library(
        "ext.so", calling("ncclGetVersion", "ncclCommRegister"), nccl, f"-Wl,-rpath,{folder}"
    )
    finding = diagnose(path, "dependency-version", python=venv.python)
    assert "`ncclCommRegister` came in NCCL 2.19" in finding.evidence
    assert finding.fix.commands == (
        f"uv pip install --python {venv.python} nvidia-nccl-cu12==2.19.3",
    )
