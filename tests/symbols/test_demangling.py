import random
import re
import subprocess
import sys

import pytest

from symcheck import symbols
from symcheck.symbols import demangle, readable
from symcheck.symbols.bounds import estimate, is_safe
from symcheck.symbols.demangling import demangle_portably


def reference(index):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    high, low = divmod(index - 1, 36)
    return f"S{digits[high] if high else ''}{digits[low]}_" if index else "S_"


def parameter(index):
    return f"T{index - 1}_" if index else "T_"


def doubling(n):
    return "_Z1f1aIiiE" + "".join(f"S_I{reference(i + 1) * 2}E" for i in range(n))


def function_types(n):
    return "_Z1fPi" + "".join(f"Fv{reference(i) * 2}E" for i in range(n))


def member_pointers(n):
    return "_Z1f" + "MFv" * n + "i" + "Ei" * n


def packs(n):
    return "_Z1fIJiiiiiiiiEEv" + "DpFvT_" * n + "E" * n


def local_templates(n):
    return "_Z1fI" + "Z1gI" * n + "i" + "EvT_T_T_E1a" * n + "EvT_"


def chained_references(n):
    arguments = "".join(f"FvR{parameter(i)}{reference(3 * i + 2)}E" for i in range(n))
    first_met = "".join(reference(3 * i + 2) for i in range(n))
    return f"_Z1fIi{arguments}E1aI{first_met}Ev"


def conversions(n):
    return "_ZN1acv" + "T_I" * n + "i" + "E" * n + "Ev"


GROWING = [doubling, function_types, member_pointers, packs, local_templates, chained_references]


def test_agrees_with_nm(libstdcxx):
    # Demanglers from before GCC 13 cannot read _Float16 and its kin.
    expected = {name: text for name, text in libstdcxx.items() if not re.search(r"DF\d", name)}
    assert len(expected) > 4000
    assert {name: demangle(name) for name in expected} == expected


def test_every_real_name_can_be_measured(libstdcxx):
    for name, text in libstdcxx.items():
        if text != name and not re.search(r"DF\d", name):
            assert len(text) < 20 * estimate(name), name


@pytest.mark.parametrize(
    "name",
    ["", "i", "cudnnCreate", "_Z", "_Zfoo", "_ZGVbN2v_cos", "_Z3foo\0v", "_Z\udcff", "_Z1\ud800v"],
)
def test_other_names_are_unchanged(name):
    assert demangle(name) == name


@pytest.mark.parametrize(("name", "text"), [("_Z2év", "é()"), ("_Z1\udcffv", "\udcff()")])
def test_lengths_count_bytes(name, text):
    assert demangle(name) == text


@pytest.mark.parametrize("make", GROWING)
def test_the_estimate_keeps_up_with_growth(make):
    small, large = make(1), make(3)
    assert len(small) < len(demangle(small)) < len(demangle(large))
    for name in map(make, range(1, 12)):
        if is_safe(name):
            assert len(demangle(name)) < 20 * estimate(name)


@pytest.mark.parametrize("make", [*GROWING, conversions])
@pytest.mark.parametrize("levels", [24, 40])
def test_bombs_are_refused(make, levels):
    assert len(make(levels)) < 1024
    assert not is_safe(make(levels))


@pytest.mark.parametrize(
    "name",
    [
        "_Z1f" + "P" * 100_000 + "i",
        "_Z1f" + "P" * 1000 + "Dpi",
        "_Z1f" + "1aI" * 250 + "i" + "E" * 250,
        "_Z" + "9" * 1000 + "Dp",
        "f" + "<" * 50_000,
        "f" + "(" * 50_000,
        "a::" * 20_000 + "f()",
        "f(" + "std::vector<int, std::allocator<" * 2000,
        "x" + " " * 50_000 + "(*",
    ],
    ids=lambda name: name[:12],
)
def test_deep_or_long_names_are_answered(name):
    assert symbols.compare(name, name) is None
    assert symbols.search_fragments(name)
    assert symbols.abi_neutral(name)


@pytest.mark.parametrize("name", ["_Z1fAsr1aU1x", "_Z1fDTsr1aD3E1bE", "_Z1fIXsr1aCEEvv"])
def test_names_that_make_the_demangler_loop_are_refused(name):
    assert not is_safe(name)


def test_damaged_names_are_answered(libstdcxx):
    generator = random.Random(1)
    pieces = ["S_", "S0_", "T_", "Dp", "I", "J", "E", "N", "Z", "L", "X", "M", "F", "cv", "sr", "9"]
    for name in generator.sample(sorted(libstdcxx), 1500):
        cut = generator.randrange(len(name))
        damaged = name[:cut] + generator.choice(pieces) + name[cut + generator.randrange(3) :]
        neutral = symbols.abi_neutral(damaged)
        assert symbols.abi_neutral(neutral) == neutral
        if symbols.compare(damaged, name):
            assert any(part in name for part in symbols.search_fragments(damaged)), (damaged, name)


def test_imports_late_and_patches_nothing():
    script = """
import sys
from symcheck.symbols import demangle
assert "cxxfilt" not in sys.modules and "ctypes" not in sys.modules
print(demangle("_Z1fv"), sys.modules["ctypes.util"].find_library.__module__)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("f() ctypes.util\n", "")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_Z1fNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "f(std::string)"),
        ("_Z1fSbIwSt11char_traitsIwESaIwEE", "f(std::wstring)"),
        ("_Z1fB5cxx11v", "f[abi:cxx11]()"),
        (
            "_Z1fSt3mapISsSt6vectorIiSaIiEESt4lessISsESaISt4pairIKSsS2_EEE",
            "f(std::map<std::string, std::vector<int>>)",
        ),
        ("_Z1fSt6vectorIiSaIlEE", "f(std::vector<int, std::allocator<long>>)"),
        ("_Z1f3BoxIiSaIiEE", "f(Box<int, std::allocator<int>>)"),
    ],
)
def test_readable(name, text):
    assert readable(name) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_ZN1a1fIiIEEEPT_DpOT0_", "int* a::f<int>()"),
        ("_Z1fIIiiEEvDpT_", "void f<int, int>(int, int)"),
        (
            "_ZNK1acvSt6vectorIiSaIiEEEv",
            "a::operator std::vector<int, std::allocator<int>>() const",
        ),
        ("_Zfoo", "_Zfoo"),
        ("_Z1\udcffv", "_Z1\udcffv"),
    ],
)
def test_portable_text_of_names_that_llvm_refuses(name, text):
    assert demangle_portably(name) == text


def test_the_catalogues_keys_do_not_need_this_machines_demangler():
    script = (
        "import sys; sys.modules['cxxfilt'] = None\n"
        "from symcheck.catalogue.queries import Catalogue\n"
        "print(*Catalogue().having('_ZN10tensorflow8internal21CheckOpMessageBuilder9NewStringEv'))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "tensorflow\n"
