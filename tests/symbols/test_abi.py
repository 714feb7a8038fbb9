import pytest

from symcheck.symbols import abi_neutral, string_abi


@pytest.mark.parametrize(
    ("name", "abi"),
    [
        ("_ZN3lib5parseERKSsb", 0),
        ("_Z1fSbIwSt11char_traitsIwESaIwEE", 0),
        ("_Z1fSt4listIiSaIiEE", 0),
        ("_Z1fRSt19basic_ostringstreamIcSt11char_traitsIcESaIcEE", 0),
        ("_ZNK3lib4nameB5cxx11Ev", 1),
        ("_Z1fNSt7__cxx114listIiSaIiEEE", 1),
        ("lib::name[abi:cxx11]()", 1),
        ("f(std::string const&)", 0),
        ("_Z7InitSslv", None),
        ("_Z1fRSo", None),
        ("_Z1fSt17basic_string_viewIcSt11char_traitsIcEE", None),
        ("_Z1fNSt3__14listIiNS_9allocatorIiEEEE", None),
        ("_Z1fN2my3std6stringE", None),
        ("SsInit", None),
    ],
)
def test_string_abi(name, abi):
    assert string_abi(name) == abi


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cudnnCreate", "cudnnCreate"),
        ("_ZNK3lib4nameB5cxx11Ev", "lib::name()const"),
        ("_Z1fRKSsjDn", "f(std::string const&,unsigned int,std::nullptr_t)"),
        ("_Z1fIiESsT_", "std::string f<int>(int)"),
        ("_Z1fSt6vectorISsSaISsEE", "f(std::vector<std::string>)"),
        ("_Z1fB2v2v", "f[abi:v2]()"),
        ("  f( std::vector< std::__cxx11::string > ,int ) ", "f(std::vector<std::string>,int)"),
        ("_ZTIN3lib4NodeE", "typeinfo for lib::Node"),
    ],
)
def test_the_text_that_the_catalogue_hashes(name, text):
    assert abi_neutral(name) == text
    assert abi_neutral(text) == text


def test_neutral_text_of_libstdcxx(libstdcxx):
    for name, text in libstdcxx.items():
        neutral = abi_neutral(name)
        assert abi_neutral(neutral) == neutral
        if "DF" not in name:
            assert abi_neutral(text) == neutral
