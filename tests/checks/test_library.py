import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError
from pathlib import Path

import pytest

import symcheck
from symcheck.checks.core import verify
from tests.causes.support import HERE, calling, defining, examine

SAMPLES = Path(__file__).parents[2] / "samples"


def test_a_report(shop, capsys):
    good, bad = shop.library("good.so"), shop.library("bad.so", calling("absent"))
    report = symcheck.check([good, bad])
    assert [result.verdict for result in report.results] == ["loads", "fails"]
    assert (report.ok, bool(report), len(report.findings)) == (False, False, 1)
    assert pickle.loads(pickle.dumps(report)) == report
    with pytest.raises(symcheck.LinkError) as raised:
        report.raise_for_errors()
    assert str(raised.value) == str(report)
    with pytest.raises(FrozenInstanceError):
        report.findings[0].cause = "other"
    symcheck.check(good).raise_for_errors()
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("target", ["absent.so", "a\0b.so", []])
def test_what_cannot_be_checked_raises(shop, target):
    with pytest.raises(symcheck.InputError):
        symcheck.check(target)


def test_nothing_is_remembered_between_calls(shop):
    assert not symcheck.check(shop.library("ext.so", calling("absent"))).ok
    assert symcheck.check(shop.library("ext.so")).ok


def test_load_graph_says_how_each_library_was_found(shop):
    library = shop.library("libdep.so", defining("f"))
    path = shop.library("ext.so", calling("f"), "-Wl,--enable-new-dtags", *HERE, "-ldep")
    assert symcheck.load_graph(path).edges[str(path), str(library)]["how"] == "RUNPATH"


@pytest.mark.parametrize(
    ("source", "real", "agrees"),
    [
        ("", "loads", True),
        (calling("absent"), "fails", True),
        ("__attribute__((constructor)) void die(void) { abort(); }", "crashes", False),
    ],
    ids=["loads", "fails", "a constructor that no static check could predict"],
)
def test_verify(shop, source, real, agrees):
    verified = symcheck.check(shop.library("ext.so", source), verify=True).results[0].verified
    assert (verified.verdict, verified.agrees) == (real, agrees)


def test_verify_gives_up_on_a_load_that_never_ends(shop, monkeypatch):
    monkeypatch.setattr(verify, "TIME_LIMIT", 1)
    path = shop.library("ext.so", "__attribute__((constructor)) void hang(void) { pause(); }")
    assert symcheck.check(path, verify=True).results[0].verified.verdict == "unknown"


def test_the_miniature_shows_the_four_causes(tmp_path):
    subprocess.run(
        [sys.executable, SAMPLES / "build.py", "miniature", "--out", tmp_path], check=True
    )
    found = {
        path.parent.name: [finding.cause for finding in examine(path).findings]
        for path in tmp_path.glob("*/op.so")
    }
    assert found == {
        "good": [],
        "no-link": ["missing-link"],
        "link-first": ["missing-link"],
        "wrong-abi": ["cxx11-abi"],
        "both": ["missing-link", "cxx11-abi"],
        "narrow-unicode": ["unicode-width"],
        "old-cudnn": ["cudnn-version"],
    }
