import pytest

from symcheck.symbols import demangle, parse_name


@pytest.mark.parametrize(
    ("name", "kind", "qualified", "parameters"),
    [
        ("cudnnCreate", "c", "cudnnCreate", None),
        ("_ZGVbN2v_cos", "c", "_ZGVbN2v_cos", None),
        ("_Zbroken", "other", "_Zbroken", None),
        ("_ZN1a1bB5cxx11E", "variable", "a::b", None),
        ("_ZN1a1BC2EiPFviiE", "function", "a::B::B", ("int", "void (*)(int, int)")),
        ("_ZN1a1BD0Ev", "function", "a::B::~B", ()),
        ("_ZN1BclIiEEvT_", "function", "B::operator()", ("int",)),
        ("_ZN1BltIiEEbT_", "function", "B::operator<", ("int",)),
        ("_ZN1BrsEi", "function", "B::operator>>", ("int",)),
        ("_ZN1BptEv", "function", "B::operator->", ()),
        ("_Znam", "function", "operator new[]", ("unsigned long",)),
        ("_ZNK1BcvN1a1CIiEEEv", "function", "B::operator a::C<int>", ()),
        ("_ZN12_GLOBAL__N_11fEv", "function", "(anonymous namespace)::f", ()),
        ("_ZZ1fiENKUliE_clEi", "function", "f::{lambda(int)#1}::operator()", ("int",)),
        ("_ZZNK1B1fEvE1x", "variable", "B::f::x", None),
        ("_ZZN1BclEvE1x", "variable", "B::operator()::x", None),
        ("_Z1fIiEN1a1CIjEET_", "function", "f", ("int",)),
        ("_Z1fIiEPFvcET_", "function", "f", ("int",)),
        ("_Z1fIiERA3_cT_", "function", "f", ("int",)),
        ("_ZTVN1a1BIiEE", "vtable", "a::B", None),
        ("_ZTIN1a1BE", "typeinfo", "a::B", None),
        ("_ZTSN1a1BE", "typeinfo-name", "a::B", None),
        ("_ZTTN1a1BE", "vtt", "a::B", None),
        ("_ZThn8_N1B1fEi", "thunk", "B::f", ("int",)),
        ("_ZGVZ1fvE1x", "guard", "f::x", None),
        ("_ZTHN1a1xE", "tls", "a::x", None),
    ],
)
def test_parts(name, kind, qualified, parameters):
    parsed = parse_name(name)
    assert (parsed.kind, parsed.qualified, parsed.parameters) == (kind, qualified, parameters)
    assert parse_name(demangle(name)) == parsed


@pytest.mark.parametrize(
    ("name", "is_template", "qualifiers"),
    [("_ZNKR1B1fEv", False, "const &"), ("_ZN1BIiE1fEv", True, ""), ("_Z1f1BIiE", False, "")],
)
def test_templates_and_qualifiers(name, is_template, qualifiers):
    parsed = parse_name(name)
    assert (parsed.is_template, parsed.qualifiers) == (is_template, qualifiers)
