import os

import pytest

from tests.formats.writer import PROTECTED, TLS, Library, Symbol, Use, use
from tests.loader.oracle import Case, cases

FULL = "cannot allocate memory in static TLS block"
VARIABLE = Symbol("t", type=TLS, value=0)
USER = Library(["./a.so"], uses=[use("t", "initial exec", type=TLS)])
BIG = Library(defines=[VARIABLE], tls=9000)


def own(size, kind="initial exec", symbol=None, **fields):
    return Library(uses=[Use(symbol, kind)], tls=size, **fields)


RESERVE = {
    "a small block": Case("loads", {"m.so": own(1000)}),
    "a large block": Case(f"./m.so: {FULL}", {"m.so": own(2000)}),
    "the definer is blamed": Case(f"./a.so: {FULL}", {"m.so": USER, "a.so": BIG}),
    "blocks add up": Case(FULL, {"m.so": own(1000), "a.so": own(1000)}, ("./a.so", "./m.so")),
    "a failed load leaves room": Case(
        "loads",
        {"m.so": own(500), "a.so": Library(uses=[Use(None, "initial exec"), "f"], tls=1000)},
        ("./a.so", "./m.so"),
    ),
    "a tunable adds room": Case(
        "loads",
        {"m.so": own(9000)},
        variables={"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=0x4000"},
    ),
    "a preload costs nothing": Case(
        "loads", {"m.so": USER, "a.so": BIG}, variables={"LD_PRELOAD": "./a.so"}
    ),
    "too much alignment": Case(FULL, {"m.so": own(8, tls_alignment=128)}),
    "the dynamic model": Case("loads", {"m.so": own(9000, "dynamic tls")}),
    "descriptors never fail": Case("loads", {"m.so": own(9000, "descriptor")}),
    "descriptors take room": Case(
        FULL, {"m.so": own(1500), "a.so": own(500, "descriptor")}, ("./a.so", "./m.so")
    ),
    "an interposed variable": Case(
        f"./a.so: {FULL}",
        {
            "m.so": own(8, symbol=VARIABLE, needs=["./a.so"]),
            "a.so": BIG,
            "top.so": Library(["./a.so", "./m.so"]),
        },
        ("./top.so",),
    ),
    "a symbolic one is not": Case(
        "loads",
        {"m.so": own(8, symbol=VARIABLE, symbolic=True), "a.so": BIG},
        ("global ./a.so", "./m.so"),
    ),
    "nor is a protected one": Case(
        "loads",
        {"m.so": own(8, symbol=VARIABLE._replace(visibility=PROTECTED)), "a.so": BIG},
        ("global ./a.so", "./m.so"),
    ),
    "a missing symbol comes first": Case(
        "undefined symbol", {"m.so": Library(uses=["f", Use(None, "initial exec")], tls=9000)}
    ),
}


@cases(RESERVE)
def test_the_reserve(check, case):
    check(case)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86's loader divides")
def test_a_variable_that_is_no_longer_thread_local(check):
    check(Case("crashes", {"m.so": USER, "a.so": Library(defines=["t"])}))


@pytest.mark.parametrize("preloaded", [(), ((24, 8), (100, 64), (12, 4)), ((40, 256),)])
def test_the_limit_is_right_to_the_byte_or_unknown(rig, preloaded):
    first = {f"p{n}.so": Library(tls=s, tls_alignment=a) for n, (s, a) in enumerate(preloaded)}
    rig.lay_out(first | {"m.so": own(8)})
    variables = {"LD_PRELOAD": " ".join(f"./{name}" for name in first)}
    rig.agree(**variables)
    room, verdicts = rig.load.before.tls.free, set()
    for size in (room - 300, room, room + 1, room + 300):
        rig.lay_out({f"{size}.so": own(size, tls_alignment=1)})
        (real,), (simulated,) = rig.answers([f"./{size}.so"], (), variables)
        assert simulated.verdict in (real.verdict, "unknown")
        verdicts.add(simulated.verdict)
    assert verdicts >= {"loads", "fails"}


@pytest.mark.parametrize(
    ("tunables", "fits"),
    [
        ("glibc.rtld.nns=1", 800),
        ("glibc.rtld.nns=16", 5120),
        ("glibc.rtld.nns=010", 2816),
        ("glibc.rtld.nns=0", 1664),
        ("glibc.rtld.nns=17", 1664),
        ("glibc.rtld.nns=2:glibc.rtld.optional_static_tls=0:glibc.rtld.nns=0x8", 2304),
    ],
)
def test_each_namespace_adds_room(rig, tunables, fits):
    rig.lay_out({"a.so": own(fits - 100), "b.so": own(fits + 200)})
    answers = [rig.agree(file, GLIBC_TUNABLES=tunables) for file in ("./a.so", "./b.so")]
    assert [answer.verdict for answer in answers] == ["loads", "fails"]


def test_a_block_that_may_have_been_used_is_unknown(rig):
    rig.lay_out({"m.so": USER, "a.so": Library(defines=[VARIABLE], tls=8)})
    _, simulated = rig.answers(["./a.so", "./m.so"], (), {})
    assert simulated[-1].verdict == "unknown"
