from tests.formats import writer
from tests.formats.writer import Library, Need, Symbol, Use, use
from tests.loader.oracle import Case, cases

UNDEFINED = "./m.so: undefined symbol: f"
PROVIDER = Library(defines=["f"])
USER = Library(uses=["f"])
EXPORTS = ("-Wl,--enable-new-dtags,-rpath,$ORIGIN/a", "-Wl,--defsym,s0=main", "-rdynamic")
V1, V2 = Need("./a.so", "V1"), Need("./a.so", "V2")


def pair(*defines, uses=("f",), requires=(), **provider):
    return {
        "m.so": Library(["./a.so"], uses=list(uses), requires=list(requires)),
        "a.so": Library(defines=list(defines), **provider),
    }


def versioned(need, *defines, binding=writer.GLOBAL, **provider):
    return pair(*defines, uses=[use("f", version=need, binding=binding)], **provider)


def alone(*uses, **fields):
    return {"m.so": Library(uses=list(uses), **fields)}


PHASES = {
    "a missing library hides a missing version": Case(
        "gone.so: cannot open",
        versioned(V1, versions=["V2"]) | {"m.so": Library(["./a.so", "gone.so"], requires=[V1])},
    ),
    "a missing version hides a missing symbol": Case(
        "version `V1' not found", pair(requires=[V1], versions=["V2"])
    ),
    "mapping is breadth first": Case(
        "near.so: cannot open",
        {"m.so": Library(["./a.so", "near.so"]), "a.so": Library(["far.so"])},
    ),
    "dependencies are relocated first": Case(
        "./a.so: undefined symbol: g", pair() | {"a.so": Library(uses=["g"])}
    ),
    "the last sibling is first": Case(
        "./b.so: undefined", {"m.so": Library(["./a.so", "./b.so"]), "a.so": USER, "b.so": USER}
    ),
    "a cycle through the module": Case(
        "./b.so: undefined",
        {
            "m.so": Library(["./a.so", "./b.so"]),
            "a.so": USER,
            "b.so": Library(["./m.so"], uses=["f"]),
        },
    ),
    "data before calls": Case(UNDEFINED, alone(use("g", "call"), "f")),
    "an unknown type before a symbol": Case("reloc type 0x63", alone(Use(None, 99), "f")),
    "a symbol before an unknown type": Case(UNDEFINED, alone("f", Use(None, 99))),
}

SCOPE = {
    "the executable's exports": Case("loads", alone("s0"), host=EXPORTS),
    "not the executable's other symbols": Case("undefined symbol: main", alone("main")),
    "the executable's libraries": Case("loads", alone("printf")),
    "a preload": Case(
        "loads", {"m.so": USER, "a.so": PROVIDER}, variables={"LD_PRELOAD": "gone.so ./a.so"}
    ),
    "a preload's dependency": Case(
        "loads",
        {"m.so": USER, "a.so": PROVIDER, "p.so": Library(["./a.so"])},
        variables={"LD_PRELOAD": "gone.so:./p.so"},
    ),
    "a preload that cannot bind": Case(
        "cannot start", {"m.so": USER}, variables={"LD_PRELOAD": "./m.so"}
    ),
    "the module, for its dependency": Case(
        "loads", {"m.so": Library(["./a.so"], ["f"]), "a.so": USER}
    ),
    "a sibling": Case(
        "loads", {"m.so": Library(["./a.so", "./b.so"]), "a.so": PROVIDER, "b.so": USER}
    ),
    "not a local object": Case(UNDEFINED, {"m.so": USER, "a.so": PROVIDER}, ("./a.so", "./m.so")),
    "an object reopened as global": Case(
        "loads", {"m.so": USER, "a.so": PROVIDER}, ("./a.so", "global ./a.so", "./m.so")
    ),
    "a global object's dependency": Case(
        "loads", pair("f") | {"n.so": USER}, ("global ./m.so", "./n.so")
    ),
    "a filter's target": Case("loads", pair(filters=["./b.so"]) | {"b.so": PROVIDER}),
    "a filter's own definition": Case("loads", pair("f", filters=["./b.so"]) | {"b.so": Library()}),
    "a missing filter target": Case("gone.so: cannot open", pair("f", filters=["gone.so"])),
    "a missing auxiliary": Case("loads", pair("f", auxiliaries=["gone.so"])),
    "a filter of itself": Case("loads", pair("f", filters=["./a.so"])),
    "filters of each other": Case(
        "crashes", pair("f", filters=["./b.so"]) | {"b.so": Library(filters=["./a.so"])}
    ),
}

ACCEPTED = {
    "weak": {"binding": writer.WEAK},
    "unique": {"binding": writer.UNIQUE},
    "protected": {"visibility": writer.PROTECTED},
    "untyped": {"type": writer.NOTYPE},
    "common": {"type": writer.COMMON},
    "thread-local at zero": {"type": writer.TLS, "value": 0},
    "absolute zero": {"section": writer.ABSOLUTE, "value": 0},
}
REJECTED = {
    "local": {"binding": writer.LOCAL},
    "hidden": {"visibility": writer.HIDDEN},
    "internal": {"visibility": writer.INTERNAL},
    "section": {"type": writer.SECTION},
    "file": {"type": writer.FILE},
    "zero": {"value": 0},
}
DEFINITIONS = {
    **{name: Case("loads", pair(Symbol("f", **fields))) for name, fields in ACCEPTED.items()},
    **{name: Case(UNDEFINED, pair(Symbol("f", **fields))) for name, fields in REJECTED.items()},
    "in the old hash table": Case("loads", pair("f", hashes=("sysv",))),
    "in no hash table": Case(UNDEFINED, pair("f", hashes=())),
    "its own, in no hash table": Case(UNDEFINED, alone(Use(Symbol("f")), hashes=())),
    "its own protected one, in no hash table": Case(
        UNDEFINED, alone(Use(Symbol("f", visibility=writer.PROTECTED)), hashes=())
    ),
    "data, for a call": Case("loads", pair("f", uses=[use("f", "call")])),
    "undefined with a value, for an address": Case(
        "loads", pair(Symbol("f", section=0), hashes=("sysv",))
    ),
    "undefined with a value, for a call": Case(
        UNDEFINED, pair(Symbol("f", section=0), uses=[use("f", "call")], hashes=("sysv",))
    ),
}

LAZY = ("lazy ./m.so",)
REFERENCES = {
    "unused": Case("loads", alone(defines=[use("f").symbol])),
    "used by a no-op": Case("loads", alone(use("f", "none"))),
    "weak": Case("loads", alone(use("f", binding=writer.WEAK))),
    "hidden": Case("loads", alone(use("f", visibility=writer.HIDDEN))),
    "a lazy call": Case("loads", alone(use("f", "call")), LAZY),
    "a lazy address": Case(UNDEFINED, alone(use("f", "call"), "f"), LAZY),
    "a call under -z now": Case(UNDEFINED, alone(use("f", "call"), flags=writer.NOW), LAZY),
    "a call under LD_BIND_NOW": Case(
        UNDEFINED, alone(use("f", "call")), LAZY, variables={"LD_BIND_NOW": "1"}
    ),
    "in an object that is loaded already": Case(
        "loads", alone(use("f", "call")), (*LAZY, "./m.so")
    ),
}

OLD = Symbol("f", "V1", default=False)
MISSING = "./a.so: version `V1' not found (required by ./m.so)"
VERSIONS = {
    "a newer one is no substitute": Case(MISSING, versioned(V1, Symbol("f", "V2"))),
    "the hash must match": Case(MISSING, versioned(V1._replace(hash=7), Symbol("f", "V1"))),
    "a weak symbol is no excuse": Case(
        MISSING, versioned(V1, binding=writer.WEAK, versions=["V2"])
    ),
    "a weak requirement is": Case("loads", versioned(V1._replace(weak=True), "f", versions=["V2"])),
    "a library that defines none": Case(
        "loads",
        versioned(V1, "f")
        | {
            "a.so": Library(["./b.so"], ["f"], requires=[Need("./b.so", "V3")]),
            "b.so": Library(versions=["V3"]),
        },
    ),
    "a file that is not loaded": Case("ld.so: dl-version.c", alone(requires=[V1])),
    "a file named with a token": Case(
        "ld.so: dl-version.c",
        {
            "m.so": Library(["$ORIGIN/a.so"], requires=[Need("$ORIGIN/a.so", "V1")]),
            "a.so": Library(versions=["V1"]),
        },
    ),
    "a file known only by its soname": Case(
        "ld.so: dl-version.c",
        pair("f", requires=[Need("liba.so", "V1")], soname="liba.so", versions=["V1"]),
    ),
    "not the default": Case("loads", versioned(V1, OLD)),
    "moved to another library": Case(
        "loads", versioned(V1, versions=["V1"], needs=["./b.so"]) | {"b.so": Library(defines=[OLD])}
    ),
    "only another version": Case(
        f"{UNDEFINED}, version V1", versioned(V1, Symbol("f", "V2"), versions=["V1"])
    ),
    "an unversioned definition": Case("loads", versioned(V1, "f", versions=["V1"])),
    "the same, for a hidden requirement": Case(
        UNDEFINED, versioned(V1._replace(hidden=True), "f", versions=["V1"])
    ),
    "unversioned takes the first": Case("loads", pair(OLD)),
    "unversioned takes a later default": Case("loads", pair(Symbol("f", "V2"), versions=["V1"])),
    "unversioned takes no later old one": Case(UNDEFINED, pair(OLD, versions=["V0"])),
    "unversioned takes neither of two defaults": Case(
        UNDEFINED, pair(Symbol("f", "V1"), Symbol("f", "V2"), versions=["V0"])
    ),
}


@cases(PHASES)
def test_which_error_comes_first(check, case):
    check(case)


@cases(SCOPE)
def test_what_is_in_scope(check, case):
    check(case)


@cases(DEFINITIONS)
def test_which_definitions_count(check, case):
    check(case)


@cases(REFERENCES)
def test_which_references_must_bind(check, case):
    check(case)


@cases(VERSIONS)
def test_versions(check, case):
    check(case)


def test_a_library_without_version_tables(rig):
    rig.lay_out(versioned(V1, "f"))
    assert rig.agree().verdict in ("crashes", "loads")  # glibc 2.41 binds it


def test_every_fault_is_kept_behind_the_first(rig):
    rig.lay_out(pair(versions=["V2"]))
    rig.lay_out({"m.so": Library(["gone.so", "./a.so"], uses=["f", "g"], requires=[V1])})
    rig.agree()
    kinds = [type(failure).__name__ for failure in rig.load.failures]
    assert kinds == ["NotFound", "MissingVersion", "Unresolved", "Unresolved"]


def test_a_lazy_call_is_no_failure(rig):
    rig.lay_out(alone(use("f", "call")))
    rig.agree(*LAZY)
    assert rig.load.failures == ()
