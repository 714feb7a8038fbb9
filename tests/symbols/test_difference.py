import pytest

from symcheck.symbols import compare, search_fragments

STRING = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
VIEW = "St17basic_string_viewIcSt11char_traitsIcEE"
NEAR_MISSES = [
    ("_ZN1B4nameB5cxx11Ev", "_ZN1B4nameEv", "string-abi", "[abi:cxx11]", ""),
    ("_Z1fSs", f"_Z1f{STRING}", "string-abi", "", "__cxx11::"),
    ("_ZNSs5clearEv", f"_Z{STRING[:-1]}5clearEv", "string-abi", "", "__cxx11::"),
    ("_Z1fB2v2v", "_Z1fv", "abi-tag", "[abi:v2]", ""),
    (
        "_ZN4absl12lts_202501275MutexD1Ev",
        "_ZN4absl12lts_202308025MutexD1Ev",
        "inline-namespace",
        "lts_20250127::",
        "lts_20230802::",
    ),
    ("_Z1fN3fmt2v94SpecE", "_Z1fN3fmt3v104SpecE", "inline-namespace", "v9::", "v10::"),
    ("_ZN6icu_723ZipEv", "_ZN6icu_743ZipEv", "inline-namespace", "icu_72::", "icu_74::"),
    ("_Z1fNSt3__15mutexE", "_Z1fSt5mutex", "standard-library", "__1::", ""),
    ("_Z1fN3c108optionalIiEE", "_Z1fSt8optionalIiE", "cxx-standard", "c10::", "std::"),
    (
        f"_Z1f{VIEW}",
        "_Z1fN2tf11StringPieceE",
        "cxx-standard",
        "std::string_view",
        "tf::StringPiece",
    ),
    ("_ZNK1B4sizeEv", "_ZN1B4sizeEv", "constness", " const", ""),
    ("_Z1fPKc", "_Z1fPc", "constness", " const", ""),
    ("_ZN3gpu3SetEab", "_ZN3gpu3SetEa", "parameters", ", bool", ""),
    ("_ZN1BplEi", "_ZN1BplEl", "parameters", "int", "long"),
    ("_Znwm", "_Znwj", "parameters", "long", "int"),
    ("_ZTV1BIiE", "_ZTV1BIlE", "template-arguments", "int", "long"),
    ("_Z1fIKiEvv", "_Z1fIiEvv", "template-arguments", " const", ""),
    ("solve", "_Z5solvei", "extern-c", "", "(int)"),
    ("_ZN3lib5countE", "count", "extern-c", "lib::", ""),
    ("dgemm", "dgemm_", "underscore", "dgemm", "dgemm_"),
    ("DGEMM", "dgemm_", "underscore", "DGEMM", "dgemm_"),
]


@pytest.mark.parametrize(("missing", "candidate", "kind", "needs", "provided"), NEAR_MISSES)
def test_near_misses(missing, candidate, kind, needs, provided):
    found = compare(missing, candidate)
    assert (found.kind, found.string_abi_too) == (kind, False)
    assert found.needs[slice(*found.needs_span)] == needs
    assert found.provided[slice(*found.provided_span)] == provided
    assert compare(candidate, missing).kind == kind
    assert any(fragment in candidate for fragment in search_fragments(missing))
    assert any(fragment in missing for fragment in search_fragments(candidate))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("_Z1fi", "_Z1fi"),
        ("solve", "solve"),
        ("solve", "solver"),
        ("_ZN1a1fEv", "_ZN1b1fEv"),
        ("_ZN1BC1Ev", "_ZN1BC2Ev"),
        ("_ZN1BC1Ev", "_ZN1BD1Ev"),
        ("_ZTV1B", "_ZTI1B"),
        ("_ZTH1x", "_ZTW1x"),
        ("_ZN4File5closeEv", "close"),
        ("_ZN2at3sinERKNS_6TensorE", "sin"),
        ("_ZN7Layer_13runEv", "_ZN7Layer_23runEv"),
        ("_ZN3ops6add_v24callEv", "_ZN3ops6mul_v24callEv"),
        ("_ZZ1fiE1x", "_ZZ1flE1x"),
    ],
)
def test_look_alikes(one, other):
    assert compare(one, other) is None
    assert compare(other, one) is None


@pytest.mark.parametrize(
    ("missing", "candidate", "kind", "too"),
    [
        ("_Z1fSsi", f"_Z1f{STRING}", "parameters", True),
        (f"_Z1f{STRING}", "_Z1fi", "parameters", False),
        ("_ZNK1B1fB5cxx11Ev", "_ZN1B1fEv", "constness", True),
        ("_ZN1a5lts_11fB5cxx11Ev", "_ZN1a5lts_21fB5cxx11Ev", "inline-namespace", False),
    ],
)
def test_string_abi_as_well(missing, candidate, kind, too):
    found = compare(missing, candidate)
    assert (found.kind, found.string_abi_too) == (kind, too)


def test_the_nearest_overload_comes_first():
    nearest_first = [
        f"_ZN1BC2EPi{STRING}",
        f"_ZN1BC1EPi{STRING}",
        "_ZN1BC2EPKiSs",
        "_ZN1BC2EPiSsb",
        "_ZN1BC2Edddd",
    ]
    distances = [compare("_ZN1BC2EPiSs", name).distance for name in nearest_first]
    assert distances == sorted(set(distances))


@pytest.mark.parametrize(
    ("name", "fragments"),
    [
        ("_ZN3lib7Builder9NewStringEv", ("9NewString",)),
        ("_ZN3lib5ErrorC2Ei", ("5Error",)),
        ("_ZN3ops10zeros_like4callER1T", ("10zeros_like",)),
        ("dgemm_", ("dgemm", "DGEMM")),
    ],
)
def test_fragments_are_selective(name, fragments):
    assert search_fragments(name) == fragments
