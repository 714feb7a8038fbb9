"""What a wheel or a file holds and needs."""

import dataclasses
import json
from pathlib import Path

import pytest

import symcheck
from symcheck.cli import main
from tests.releases.support import NEW_GLIBC, OLD_GLIBC, wheel
from tests.wheels.building import library, module

STRING = "#include <string>\nint size(const char *s) { return std::string(s).size(); }"


@pytest.fixture
def path(shop):
    helper = shop.cxx_library("libhelper.so", STRING, "-Wl,-soname,libhelper.so")
    outside = library(shop, "libdb.so.3", defines="connect_db")
    uses = ["connect_db", "PyType_GetModule"]
    members = {
        "demo/ext.abi3.so": module(
            shop, "ext.so", "-Wl,--no-as-needed", helper, outside, uses=uses
        ),
        "demo-1.0.data/platlib/demo/sub/__init__.abi3.so": module(shop, "sub.so"),
        "demo.libs/libhelper.so": helper,
    }
    return wheel(shop, members, python="cp311-abi3", platform=NEW_GLIBC)


def test_a_wheel(shop, path):
    (found,) = symcheck.inventory(path)
    assert (found.name, found.version, found.architecture) == ("demo", "1.0", "x86_64")
    assert found.modules == ("demo.ext", "demo.sub")
    assert found.bundled == {"demo.libs/libhelper.so": (shop.root / "libhelper.so").stat().st_size}
    assert {"libdb.so.3", "libstdc++.so.6"} <= set(found.outside)
    assert found.unpromised == ("libdb.so.3",)
    assert (found.cxx11_abi, found.stable_abi) == ((1,), "3.10")
    assert found.lowest_tag == "manylinux_2_24_x86_64"
    assert list(found.lowest_tag_set_by) == ["GLIBCXX_3.4.21"]


def test_the_lowest_tag_is_the_lowest_that_passes(shop):
    members = {"demo/ext.so": module(shop, "ext.so", uses=["getrandom", "puts"])}
    (found,) = symcheck.inventory(wheel(shop, members, platform=NEW_GLIBC))
    assert found.lowest_tag_set_by == {"GLIBC_2.25": ("getrandom",)}
    assert symcheck.check(wheel(shop, members, platform=found.lowest_tag)).ok
    assert not symcheck.check(wheel(shop, members, platform="manylinux_2_24_x86_64")).ok


def test_a_file_and_a_folder(shop):
    old = shop.cxx_library("lib/libold.so", STRING, "-D_GLIBCXX_USE_CXX11_ABI=0")
    private = module(shop, "lib/ext.abi3.so", uses=["_PyObject_GetDictPtr"])
    first, second = symcheck.inventory(old.parent)
    assert (first.path, first.modules, first.stable_abi) == (str(private), ("ext",), None)
    assert (second.modules, second.cxx11_abi, second.tags) == ((), (0,), None)


def test_the_text_and_the_json(shop, path, capsys):
    assert main(["show", "dist"]) == 0
    text = capsys.readouterr().out
    assert "  modules     demo.ext\n              demo.sub\n" in text
    assert "  outside     libdb.so.3 (not promised by the tag)\n" in text
    assert main(["show", str(path), "--format=json"]) == 0
    entries = [one.to_dict() for one in symcheck.inventory(path)]
    assert json.loads(capsys.readouterr().out) == {"schema": 1, "inventory": entries}


def test_names_stay_text(shop, capsys):
    members = {"de\x1b[2Jmo/ext.so": module(shop, "ext.so"), "lib\a.so": library(shop, "libx.so")}
    assert main(["show", str(wheel(shop, members, "a\rb", platform=OLD_GLIBC))]) == 0
    text = capsys.readouterr().out
    assert text.replace("\n", "").isprintable() and "de\\x1b[2Jmo.ext" in text


def test_a_folder_named_show_does_not_hide_the_command(shop, capsys):
    module(shop, "show/ext.so", uses=["lost"])
    assert (main(["show", "show"]), main(["check", "show"])) == (0, 1)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("absent.so", "no such file"),
        ("text.so", "no ELF, PE or Mach-O binary"),
        ("a-1-py3-none-any.whl", "not a zip file"),
        ("empty", "no shared objects or wheels"),
        ([], "no target"),
    ],
)
def test_what_cannot_be_shown(shop, target, words):
    for name in ("text.so", "a-1-py3-none-any.whl", "empty/a.tar.gz"):
        shop.write(name, "text")
    with pytest.raises(symcheck.InputError, match=words):
        symcheck.inventory(target)


def test_every_field_is_documented():
    manual = (Path(__file__).parents[2] / "docs/json.md").read_text()
    names = [field.name for field in dataclasses.fields(symcheck.Inventory)]
    assert [name for name in names if f"`{name}`" not in manual] == []
