import pytest

from symcheck.logs.reading import read_log
from tests.logs.messages import MANGLED

LEAD = "ImportError: /srv/app/lib/python3.11/site-packages/a.so: undefined symbol: "
LONG = "_ZN5audio6Reader4seekERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEPNS_5FrameE"


def read(text):
    [error] = read_log(LEAD + text).errors
    return error.symbol, error.truncated


@pytest.mark.parametrize("name", ["_ZN5audio4stopEv", "_ZTIN5audio6ReaderE", MANGLED, LONG])
@pytest.mark.parametrize(
    "after",
    [
        *["", ".", "`", " is missing", " I think", "\nAborted", "\nhello", "\n\nok", "\n1. Run"],
        *["Still broken", "Please help", "Traceback (most", "I tried", "when I run", "Any idea?"],
    ],
)
def test_a_mangled_name_ends_before_the_prose(name, after):
    assert read(name + after) == (name, False)


@pytest.mark.parametrize("cut", range(2, len(LONG)))
def test_a_wrapped_name_is_joined(cut):
    assert read(f"{LONG[:cut]}\n{LONG[cut:]}\nDone") == (LONG, False)


@pytest.mark.parametrize("cut", [8, 14, 20, 25, 27, 40, 60, len(LONG) - 1])
@pytest.mark.parametrize("after", ["", "...", "\nThanks"])
def test_a_name_cut_short_is_said_to_be(cut, after):
    assert read(LONG[:cut] + after) == (LONG[:cut], True)


@pytest.mark.parametrize(
    "name",
    [
        "audio::Reader::name[abi:cxx11]() const",
        "audio::Reader::~Reader()",
        "audio::Reader::count",
        "typeinfo for audio::Reader",
        "vtable for Reader",
        "audio::operator<<(std::ostream&, audio::Frame const&)",
        "operator delete(void*, unsigned long)",
        "void audio::mix<float, 2>(std::vector<float, std::allocator<float> >&)",
        "float* audio::Frame::data<float>() const",
        "audio::Frame audio::read<int>(void (*)(int))",
        "mix(int, int)",
        "_ZGVbN2v_cos",
        "mix_",
    ],
)
@pytest.mark.parametrize("after", ["", " when I import it", ".\nThanks (really)"])
def test_other_names(name, after):
    assert read(name + after) == (name, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("audio::mix(int,\nfloat)", ("audio::mix(int, float)", False)),
        ("audio::Rea\nder::open(int)", ("audio::Reader::open(int)", False)),
        ("audio::mix(int, std::vec", ("audio::mix(int, std::vec", True)),
        ("ZN5audio3mixERNS_5FrameES1", ("_ZN5audio3mixERNS_5FrameES1_", False)),
        ("ZSTD_compress", ("ZSTD_compress", False)),
        ("cufftPlanMa...", ("cufftPlanMa", True)),
        ("cufftPl\nanMany", ("cufftPlanMany", False)),
        ("cufftPlanMany\nThanks", ("cufftPlanMany", False)),
        ("cufftPlanManyFailed to load it", ("cufftPlanMany", False)),
        ("cufftPlanManyDuring handling of it", ("cufftPlanMany", False)),
        ("PyErr_GetTraceback", ("PyErr_GetTraceback", False)),
        ("PyErr_SetImportError", ("PyErr_SetImportError", False)),
    ],
)
def test_damaged_names(text, expected):
    assert read(text) == expected
