import json
import subprocess
import sys
from pathlib import Path

import pytest

import symcheck
from symcheck.cli import main
from symcheck.errors import InputError
from symcheck.settings import Settings, read_settings

TABLE = "[tool.symcheck]\n"
TWO_FAULTS = """
extern "C" int omp_get_max_threads(), host_call();
namespace host { int get(int*); }
int f() { return omp_get_max_threads() + host_call() + host::get(0); }
"""
LINK, OTHERS = ("missing-link", 1), ("unresolved-symbol", 2)


@pytest.fixture
def check(capsys):
    def run(*words):
        status = main([*words, "--format=json", "--python", sys.executable])
        return status, json.loads(capsys.readouterr().out)["results"][0]

    return run


@pytest.mark.parametrize(
    ("entries", "left"),
    [
        ("", [LINK, OTHERS]),
        ("'missing-link'", [OTHERS]),
        ("{cause = 'missing-link'}, 'unresolved-symbol'", []),
        ("{path = 'pkg/sub/ext.so'}", []),
        ("{path = './pkg/'}", []),
        ("{path = 'ext.*'}", []),
        ("{path = '{root}/build/*.so'}", []),
        ("{path = 'xt.so'}, {path = 'pk'}, {path = '{folder}'}", [LINK, OTHERS]),
        ("{path = 'sub', cause = 'missing-link'}", [OTHERS]),
        ("{path = 'other', cause = 'missing-link'}", [LINK, OTHERS]),
        ("{symbol = 'host_*'}", [LINK, ("unresolved-symbol", 1)]),
        ("{symbol = 'host_call'}, {symbol = 'host::get(int*)'}", [LINK]),
        ("{symbol = 'host_call'}, {symbol = '_ZN4host*'}", [LINK]),
        ("{symbol = '*', cause = 'missing-link'}", [OTHERS]),
        ("{symbol = 'host'}, {symbol = '[h]ost_call'}", [LINK, OTHERS]),
    ],
)
def test_ignore(shop, check, entries, left):
    shop.cxx_library("build/pkg/sub/ext.so", TWO_FAULTS)
    entries = entries.replace("{root}", str(shop.root)).replace("{folder}", shop.root.name)
    shop.write("pyproject.toml", f"{TABLE}ignore = [{entries}]")
    status, result = check("build/pkg/sub/ext.so")
    assert [(f["cause"], len(f["symbols"])) for f in result["findings"]] == left
    assert (status, result["verdict"]) == (int(bool(left)), "fails")


def test_ignoring_its_symbols_does_not_hide_a_missing_library(shop, check):
    gone = shop.library("libgone.so", "int gone(void) { return 1; }")
    shop.library("ext.so", "int f(void) { return gone(); }", "-L.", "-lgone")
    gone.unlink()
    shop.write("pyproject.toml", TABLE + "ignore = [{symbol = '*'}]")
    status, result = check("ext.so")
    assert (status, [f["cause"] for f in result["findings"]]) == (1, ["library-not-found"])


def test_after_and_the_flag_that_wins(shop, check):
    shop.library("ext.so")
    shop.write("pyproject.toml", TABLE + "after = ['keyword']")
    assert check("ext.so")[1]["assumes"] == ["import keyword"]
    assert check("ext.so", "--after=this")[1]["assumes"] == ["import this"]
    assert check("ext.so", "--after=none")[1]["assumes"] == []


@pytest.mark.parametrize(
    ("strict", "flags", "status"),
    [("true", [], 1), ("true", ["--no-strict"], 0), ("false", [], 0), ("false", ["--strict"], 1)],
)
def test_strict_and_the_flags_that_win(shop, check, strict, flags, status):
    shop.library("ext.so", 'void *f(void) { return (void *)(long)dlopen("libcufft.so.77", 1); }')
    shop.write("pyproject.toml", f"{TABLE}strict = {strict}")
    found, result = check(*flags, "ext.so")
    assert (found, [f["severity"] for f in result["findings"]]) == (status, ["warning"])


def test_the_library_reads_no_settings(shop):
    shop.cxx_library("ext.so", TWO_FAULTS)
    shop.write("pyproject.toml", TABLE + "ignore = [{path = '*'}]\nnonsense = 1")
    assert len(symcheck.check("ext.so").findings) == 2


def test_only_the_nearest_file_counts(shop):
    shop.write("pyproject.toml", TABLE + "strict = true")
    shop.write("a/b/file", "")
    shop.write("other/pyproject.toml", "[tool.ruff]")
    assert read_settings("a/b").strict
    assert read_settings("other") == Settings()


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf[tool.symcheck]\r\nstrict = true\r\n",
        b"  [ tool . 'symcheck' ] # caf\xc3\xa9\nstrict = true",
        b'["tool"."symcheck"]\nstrict = true',
        b"[tool]\nsymcheck.strict = true",
        b"tool.symcheck.strict = true",
        b"tool = {symcheck = {strict = true}}",
    ],
)
def test_every_spelling_of_the_table(shop, content):
    shop.write("pyproject.toml", content)
    assert read_settings().strict


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (TABLE + "stict = true", "`stict` is not a key; did you mean `strict`?"),
        (
            TABLE + "python = 'x'",
            "the keys are `ignore`, `after`, `strict`, `exclude` and `require-verdict`",
        ),
        (TABLE + "strict = 'yes'", "must be true or false, not a string; did you mean `true`?"),
        (TABLE + "after = 'torch'", 'must be an array, not a string; did you mean `["torch"]`?'),
        (TABLE + "after = [1]", "an entry of `after` must be a string, not a number"),
        (TABLE + "after = ['import torch']", "not a name that can be imported"),
        (TABLE + "ignore = ['cxx11_abi']", "did you mean `cxx11-abi`?"),
        (TABLE + "ignore = [{cause = 'cuda-arc'}]", "did you mean `cuda-arch`?"),
        (TABLE + "ignore = [{symbols = 'a'}]", "did you mean `symbol`?"),
        (TABLE + "ignore = [{path = ['a']}]", "`path` in `ignore` must be a string, not an array"),
        (TABLE + "ignore = [{path = ''}]", "`path` in `ignore` is empty"),
        (TABLE + "ignore = [{}]", "needs `cause`, `path` or `symbol`"),
        (TABLE + "ignore = [2020-01-01]", "must be a cause or a table, not a date"),
        ("[[tool.symcheck]]", "must be a table, not an array"),
        (TABLE + "strict = True", "not valid TOML: Invalid value (at line 2"),
        (TABLE + "a = " + "[" * 5000, "not valid TOML"),
        ((TABLE + "strict = true").encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_mistake_is_an_error(shop, content, complaint):
    shop.write("pyproject.toml", content)
    with pytest.raises(InputError, match=r"pyproject\.toml: ") as raised:
        read_settings()
    assert complaint in str(raised.value)


@pytest.mark.parametrize(
    ("project", "imported"),
    [("requires = ['symcheck']\n[tool.ruff]", []), (TABLE, ["tomllib"])],
)
def test_what_a_clean_check_imports(shop, project, imported):
    shop.library("ext.so")
    shop.write("pyproject.toml", project)
    script = "import sys, symcheck.cli as c; c.main(['ext.so', '-q']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    renderers = {m.rpartition(".")[2] for m in modules if m.startswith("symcheck.output.")}
    assert renderers == {"layout", "report_text", "terminal", "text"}
    assert [m for m in ("tomllib", "networkx", "rich", "setuptools") if m in modules] == imported


def test_the_manual_s_example(shop):
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    shop.write("pyproject.toml", page.split("```")[1].removeprefix("toml"))
    settings = read_settings()
    assert (settings.after, settings.strict, len(settings.ignore)) == (("torch",), True, 4)


@pytest.mark.parametrize(
    ("ignore", "left"),
    [
        ("missing-link", [OTHERS]),
        ({"path": "pkg"}, []),
        ([{"path": "other"}], [LINK, OTHERS]),
        (iter(["missing-link", {"symbol": "host_*"}]), [("unresolved-symbol", 1)]),
    ],
)
def test_the_library_takes_the_same_tables(shop, ignore, left):
    report = symcheck.check(shop.cxx_library("build/pkg/ext.so", TWO_FAULTS), ignore=ignore)
    assert [(finding.cause, len(finding.symbols)) for finding in report.findings] == left


@pytest.mark.parametrize(
    ("ignore", "words"),
    [
        ({"paths": "a"}, "did you mean `path`"),
        ({1: "a"}, "`1` is not a key"),
        ([3], "not a number"),
    ],
)
def test_the_library_refuses_a_wrong_table(ignore, words):
    with pytest.raises(InputError, match=words):
        symcheck.check_environment(ignore=ignore)
