"""A release beside the one before it."""

import json
import shlex
import sys
import zipfile

import pytest

import symcheck
from symcheck.cli import main
from tests.releases.support import NEW_GLIBC, OLD_GLIBC, command, regressions, wheel
from tests.wheels.building import library, module
from tests.wheels.test_loose_requirement import OLD_ABI, TAKES_OLD_STRING

PURE = {"demo/__init__.py": ""}


@pytest.fixture
def members(shop):
    return {"demo/ext.so": module(shop, "ext.so", uses=["puts"])}


def since_old():
    return regressions(symcheck.check("dist", since="old"))


def save(shop, capsys, encoding="utf-8"):
    assert main(["show", "old", "--format=json"]) == 0
    return shop.write("old.json", capsys.readouterr().out.encode(encoding))


@pytest.mark.parametrize("kind", ["wheel", "folder", "utf-8", "utf-8-sig", "utf-16"])
def test_a_module_that_is_gone(shop, capsys, members, kind):
    old = wheel(shop, members | {"demo/fast.so": module(shop, "fast.so")}, "old")
    old = {"wheel": old, "folder": "old"}.get(kind) or save(shop, capsys, kind)
    new = wheel(shop, members)
    report = symcheck.check(new, since=old)
    assert regressions(report) == [("warning", "it lacks `demo.fast`, which 0.9 had")]
    assert report.ok and not symcheck.check(new, since=old, strict=True)
    statuses = [command(capsys, new, "--since", old, *more)[0] for more in ([], ["--strict"])]
    assert statuses == [0, 1]


def test_a_release_that_only_gives_more(shop, members):
    wheel(shop, members, "old", platform=NEW_GLIBC)
    wheel(shop, members | {"demo/gone.so": module(shop, "gone.so")}, "old", version="0.1")
    more = members | {"demo/new.so": module(shop, "new.so", "-Wl,--no-as-needed", "-lm")}
    wheel(shop, more, python="cp39-abi3")
    assert since_old() == []


def test_a_higher_glibc_that_the_symbols_need(shop, members):
    wheel(shop, members, "old")
    wheel(shop, {"demo/ext.so": module(shop, "ext.so", uses=["getrandom"])}, platform=NEW_GLIBC)
    (finding,) = symcheck.check("dist", since="old").findings
    assert finding.message == "it is for glibc 2.28 or later, where 0.9 took 2.17"
    assert finding.evidence == ("GLIBC_2.25 is needed for `getrandom`",)
    assert (OLD_GLIBC in finding.fix.summary, finding.fix.commands) == (True, ())


def test_a_needlessly_higher_tag_is_mended_by_the_fix(shop, members):
    wheel(shop, members, "old", platform="manylinux2014_x86_64")
    path = wheel(shop, members, platform=NEW_GLIBC)
    _record_hashes(path)
    (finding,) = symcheck.check("dist", since="old").findings
    shop.run(sys.executable, *shlex.split(finding.fix.commands[0])[1:])
    assert symcheck.check("dist", since="old").findings == []


def _record_hashes(path):
    """`wheel tags` insists on them."""
    from wheel.wheelfile import WheelFile

    with zipfile.ZipFile(path) as old:
        contents = {name: old.read(name) for name in old.namelist() if "RECORD" not in name}
    with WheelFile(path, "w") as new:
        for name, content in contents.items():
            new.writestr(name, content)


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        ([f"cp39-abi3-{OLD_GLIBC}"], [f"cp39-abi3-{OLD_GLIBC}", f"cp39-abi3-{NEW_GLIBC}"], []),
        ([f"cp39-abi3-{OLD_GLIBC}"], ["cp39-abi3-linux_x86_64"], []),
        ([f"cp39-cp39-{OLD_GLIBC}", f"cp310-cp310-{OLD_GLIBC}"], [f"cp39-abi3-{OLD_GLIBC}"], []),
        (["cp39-cp39-macosx_11_0_arm64"], ["cp39-cp39-macosx_10_9_universal2"], []),
        (["cp37-cp37m-win32"], ["cp37-abi3-win32"], []),
        (
            [f"cp38-abi3-{OLD_GLIBC}"],
            [f"cp310-abi3-{OLD_GLIBC}"],
            ["the stable ABI floor has risen from Python 3.8 to 3.10 since 0.9"],
        ),
        (
            ["cp39-cp39-musllinux_1_1_x86_64"],
            ["cp39-cp39-musllinux_1_2_x86_64"],
            ["it is for musl 1.2 or later, where 0.9 took 1.1"],
        ),
        (
            ["cp39-cp39-win32", "cp313-cp313t-win32", "pp310-pypy310_pp73-win32"],
            ["cp310-abi3-win32", "py3-none-any"],
            ["no wheel is built for Python `pp310`, `3.9` and `3.13t`, as one of 0.9 was"],
        ),
        (
            ["cp39-abi3-manylinux2014_aarch64", f"cp39-abi3-{OLD_GLIBC}"],
            [f"cp39-abi3-{OLD_GLIBC}", "py3-none-any"],
            ["no wheel is built for `manylinux aarch64`, as one of 0.9 was"],
        ),
        (
            ["cp39-cp39-win32", "cp310-cp310-win32", "cp39-cp39-win_amd64"],
            ["cp310-cp310-win32", "cp39-cp39-win_amd64"],
            ["no wheel is built for Python `3.9 on win32`, as one of 0.9 was"],
        ),
    ],
)
def test_who_is_served(shop, members, old, new, messages):
    for folder, names in (("old", old), ("dist", new)):
        for python, _, platform in (name.rpartition("-") for name in names):
            is_ours = "linux" in platform and "musl" not in platform and "aarch" not in platform
            wheel(shop, members if is_ours else PURE, folder, python=python, platform=platform)
    assert since_old() == [("warning", message) for message in messages]


def test_requires_python_counts(shop, members):
    for folder, floor in (("old", "3.9"), ("dist", "3.10.2")):
        # The line follows the requirement's in METADATA.
        requires = [f"six; extra == 'a'\nRequires-Python: >={floor}"]
        wheel(shop, members, folder, python="py3-none", requires=requires)
    assert since_old() == [("warning", "no wheel is built for Python `3.9`, as one of 0.9 was")]


def test_one_wheel_on_its_own_is_not_blamed_for_the_rest(shop, members):
    wheel(shop, members, "old")
    wheel(shop, PURE, "old", platform="win32")
    wheel(shop, members)
    assert since_old() == [("note", "no wheel is built for `win32`, as one of 0.9 was")]


def test_a_new_outside_library_unless_it_is_bundled(shop, members):
    wheel(shop, members, "old")
    helper = library(shop, "libhelper.so.1")
    linked = {"demo/ext.so": module(shop, "ext.so", helper, uses=["helper"])}
    wheel(shop, linked)
    assert since_old() == [("warning", "it needs `libhelper.so.1` from outside, which 0.9 did not")]
    wheel(shop, linked | {"demo/libhelper.so.1": helper})
    assert since_old() == []


def test_a_narrower_range_of_a_framework(shop):
    stand_in = library(shop, "libc10.so", defines=TAKES_OLD_STRING)
    wide, narrow = [TAKES_OLD_STRING, OLD_ABI], ["_ZN3c104cuda14ExchangeDeviceEa"]
    fits = {}
    for folder, uses in (("old", wide), ("dist", wide + narrow)):
        built = module(shop, "ext.so", stand_in, uses=uses)
        (found,) = symcheck.inventory(wheel(shop, {"demo/ext.so": built}, folder))
        fits[folder] = dict(found.built_for)["torch"]
        assert symcheck.inventory(built)[0].built_for == found.built_for
    assert set(fits["dist"]) < set(fits["old"])
    ((severity, message),) = since_old()
    assert severity == "warning" and f"it does not fit torch `{fits['old'][0]}`" in message
    assert regressions(symcheck.check("old", since="dist")) == []


def test_a_gpu_that_is_gone_and_its_fix(shop, members):
    shop.write("k.cu", "__global__ void k(int *p) { *p = 1; }")

    def build(folder, *flags):
        shop.run("nvcc", "-shared", "-Xcompiler=-fPIC", "k.cu", "-o", "libk.so", *flags)
        return wheel(shop, members | {"demo/libk.so": shop.root / "libk.so"}, folder)

    kept = "-gencode=arch=compute_80,code=sm_80"
    served = "-gencode=arch=compute_86,code=sm_86"  # by the code for sm_80
    old = build("old", served, "-gencode=arch=compute_90,code=[sm_90,compute_90]")
    assert symcheck.inventory(old)[0].gpu_architectures == ("sm_86", "sm_90", "compute_90")
    report = symcheck.check(build("dist", kept), since="old")
    (finding,) = (finding for finding in report.findings if finding.cause == "regression")
    assert finding.message == "it has no device code for `sm_90` and `compute_90`, which 0.9 had"
    build("dist", kept, *finding.fix.compile_flags)
    assert since_old() == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda saved: "{", "not valid JSON"),
        (lambda saved: "[" * 100_000, "not valid JSON"),
        (lambda saved: {"schema": 1, "results": []}, "no list `inventory`"),
        (lambda saved: saved | {"schema": 2}, "its `schema` is 2"),
        (lambda saved: saved | {"inventory": []}, "no wheels in it"),
        (lambda saved: saved | {"inventory": [3]}, "entry 1 has no `path`"),
    ],
)
def test_a_saved_inventory_that_is_none(shop, capsys, members, change, words):
    wheel(shop, members, "old")
    content = change(json.loads(save(shop, capsys).read_text()))
    shop.write("old.json", content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(symcheck.InputError, match=words):
        symcheck.check(wheel(shop, members), since="old.json")


def test_any_value_in_a_saved_inventory_is_read_or_refused(shop, capsys, members):
    wheel(shop, members, "old")
    saved, new = json.loads(save(shop, capsys).read_text()), wheel(shop, members)
    (entry,) = saved["inventory"]
    refused = set()
    for key in [*entry, "of_a_later_release"]:
        for value in (None, 1.5, "9" * 5000, ["x"], [{}]):
            shop.write("old.json", json.dumps(saved | {"inventory": [entry | {key: value}]}))
            try:
                symcheck.check(new, since="old.json")
            except symcheck.InputError as error:
                assert str(error).startswith("old.json: ")
                refused.add(key)
    assert refused == set(entry)


def test_what_cannot_be_compared(shop, capsys, members):
    new, other = wheel(shop, members), wheel(shop, PURE, "old", name="other")
    for words, problem in (
        ([new, "--since", other], "it has no wheel of `demo`"),
        ([new, "--since", "absent"], "absent: no such file"),
        ([new, "--since", "src"], "src: no wheels in it"),
        (["ext.so", "--since", new], "there is none among the targets"),
        (["ext.so", "--since", new, "--in-build"], "does not go with --in-build"),
    ):
        status, _, err = command(capsys, *words)
        assert (status, problem in err) == (2, True)
