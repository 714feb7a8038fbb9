"""One source, built in different ways: the compiler says which names belong together."""

import itertools

import pytest

from symcheck.symbols import abi_neutral, compare, demangle, readable, search_fragments, string_abi
from tests.toolchain import require, require_parts

# Each entity gets a section of its own, whose name pairs it across builds.
SOURCE = """
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#include <string_view>
namespace absl { using std::optional; using std::string_view; }
#else
namespace absl { inline namespace lts_20230802 {
struct string_view {}; template <class> struct optional {};
} }
#endif
#define PASTE(line) __attribute__((section(".entity" #line)))
#define AT(line) PASTE(line)
#define E AT(__LINE__)
using std::string;
namespace lib {
template <class T> struct Box { void put(T); static int count; };
struct Ssl {
  Ssl(const string&); string name() const; string name(); operator string() const;
  void operator()(string); bool operator<(const string&); static string label;
};
E Ssl::Ssl(const string&) {}
E string Ssl::name() const { throw 0; }
E string Ssl::name() { throw 0; }
E Ssl::operator string() const { throw 0; }
E void Ssl::operator()(string) {}
E bool Ssl::operator<(const string&) { throw 0; }
E string Ssl::label;
E string* current;
E void take(string) {}
E void take(const string&) {}
E void take(std::wstring) {}
E void take(std::u16string) {}
E void take(string, string, const string*) {}
E void take(std::list<int>) {}
E void take(std::list<string>) {}
E void take(std::vector<std::vector<string>>) {}
E void take(std::map<string, std::list<string>>&) {}
E void take(std::unique_ptr<string>) {}
E void take(std::ostringstream&) {}
E void take(std::stringstream&, std::ostream&) {}
E void take(string (*)(string), string Ssl::*) {}
E void take(std::ios_base::failure&) {}
E void take(Ssl, int) {}
E void view(absl::string_view, string*) {}
E void maybe(absl::optional<int>) {}
E std::list<int> numbers() { throw 0; }
template <> E void Box<string>::put(string) {}
template <> E void Box<Box<string>>::put(Box<string>) {}
template <> E int Box<string>::count = 1;
template <class T> string show(T);
template <> E string show(int) { throw 0; }
template <> E string show(string) { throw 0; }
}
E std::ostream& operator<<(std::ostream&, const lib::Box<string>&) { throw 0; }
E string global(int) { throw 0; }
"""
BUILDS = {
    "new": ["g++", "-std=c++17", "-D_GLIBCXX_USE_CXX11_ABI=1"],
    "old": ["g++", "-std=c++17", "-D_GLIBCXX_USE_CXX11_ABI=0"],
    "old c++14": ["g++", "-std=c++14", "-D_GLIBCXX_USE_CXX11_ABI=0"],
    "libc++": ["clang++", "-std=c++17", "-stdlib=libc++"],
}


@pytest.fixture(scope="module")
def build(run_tool, tmp_path_factory):
    built = {}

    def entities(name):
        if name not in built:
            output = tmp_path_factory.mktemp("symbols") / "entities.o"
            require(BUILDS[name][0])
            require_parts(*BUILDS[name])
            run_tool(*BUILDS[name], "-c", "-xc++", "-", "-o", output, stdin=SOURCE)
            rows = (line.split("|") for line in run_tool("nm", "-gfsysv", output).splitlines())
            built[name] = {row[-1]: row[0].strip() for row in rows if row[-1][:7] == ".entity"}
            assert len(built[name]) == SOURCE.count("\nE ") + SOURCE.count("<> E ")
        return built[name]

    return entities


@pytest.mark.parametrize(("ours", "theirs"), [("new", "old"), ("old", "new")])
def test_twins_and_only_twins_are_paired(build, ours, theirs):
    for (a, missing), (b, candidate) in itertools.product(
        build(ours).items(), build(theirs).items()
    ):
        difference = compare(missing, candidate)
        is_twin = difference is not None and difference.kind == "string-abi"
        assert is_twin == (a == b and missing != candidate), (missing, candidate)
        assert (abi_neutral(missing) == abi_neutral(candidate)) == (a == b), (missing, candidate)


def test_a_name_never_shows_the_other_abi(build):
    for entity, new in build("new").items():
        old = build("old")[entity]
        assert string_abi(new) == (None if new == old else 1), new
        assert string_abi(old) == (0 if "cxx11" in new.replace("B5cxx11", "") else string_abi(old))
        assert string_abi(old) != 1


@pytest.mark.parametrize("libstdcxx_build", ["new", "old"])
def test_libcxx_names_are_paired(build, libstdcxx_build):
    for entity, missing in build("libc++").items():
        candidate = build(libstdcxx_build)[entity]
        if "St3__1" in missing:
            difference = compare(missing, candidate)
            assert (difference.kind, difference.string_abi_too) == ("standard-library", False)


def test_stand_ins_from_before_cxx17(build):
    found = [
        compare(missing, build("new")[entity])
        for entity, missing in build("old c++14").items()
        if missing != build("old")[entity]
    ]
    assert {(difference.kind, difference.string_abi_too) for difference in found} == {
        ("cxx-standard", True),
        ("cxx-standard", False),
    }


def test_fragments_find_every_near_miss(build):
    names = {name for kind in BUILDS for name in build(kind).values()}
    for missing in names:
        fragments = search_fragments(missing)
        for candidate in names:
            if not any(fragment in candidate for fragment in fragments):
                assert compare(missing, candidate) is None, (missing, candidate)


@pytest.mark.parametrize("kind", BUILDS)
def test_pasted_text_is_neutral_too(build, run_tool, kind):
    names = list(build(kind).values())
    for name, verbose in zip(names, run_tool("c++filt", *names).splitlines(), strict=True):
        neutral = abi_neutral(name)
        for text in (verbose, demangle(name), readable(name), neutral):
            assert abi_neutral(text) == neutral
