import os
import subprocess
import sys

import pytest

import symcheck
from tests.causes.in_logs.support import TF_CLASS, explained, not_found, undefined
from tests.programs.support import Project
from tests.toolchain import really_load

CALLER = "int grid_open(void); int warp(void) { return grid_open(); }"
UNOPENED = "I dso_loader.cc:93] Couldn't open CUDA library libcudnn.so.5. LD_LIBRARY_PATH: "
BLAMED = (
    "F cuda_dnn.cc:200] could not find cudnnDestroy in cudnn DSO; "
    "dlerror: /opt/_pywrap_tensorflow.so: undefined symbol: cudnnDestroy"
)


@pytest.fixture
def broken(shop):
    """A file that lacks a `-l`, and what the real loader says of it."""
    shop.library("libgrid.so", "int grid_open(void) { return 1; }")
    path = shop.library("warp.so", CALLER)
    return path, f"ImportError: {really_load(path).error}"


def test_a_file_that_is_here_gets_the_proven_answer(broken):
    path, log = broken
    report = symcheck.explain(log)
    assert report.results == symcheck.check(path).results
    assert (report.findings[0].cause, report.findings[0].confidence) == ("missing-link", "proven")
    assert report.environment.python == sys.executable


def test_a_file_that_loads_now_is_still_explained(broken, shop):
    path, log = broken
    shop.rebuild(path, symcheck.check(path).findings[0].fix)
    assert really_load(path).verdict == "loads"
    report = symcheck.explain(log)
    assert "loads now" in report.findings[0].evidence[0]
    assert {finding.confidence for finding in report.findings} == {"possible"}
    assert not report.ok


def test_another_fault_than_the_logs_is_said_to_be(broken):
    report = symcheck.explain(undefined("earlier_name", broken[0]))
    assert report.findings[0].confidence == "proven"
    assert "The log has another error" in str(report)


def test_a_check_for_another_python_does_not_answer_for_the_log(broken):
    report = symcheck.explain("Python 3.6.9\n" + undefined("earlier_name", broken[0]))
    assert "--python" in report.findings[0].evidence[0]
    assert "proven" not in [finding.confidence for finding in report.findings]


def test_one_check_answers_for_all_of_a_files_errors(shop):
    path = shop.library("warp.so", "int a_one(), a_two(); int f() { return a_one() + a_two(); }")
    log = "\n".join([undefined("a_one", path), undefined("a_two", path)])
    assert len(symcheck.explain(log).results) == 1


def test_a_pipe_that_the_log_names_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "warp.so")
    assert symcheck.explain(undefined("grid_open", tmp_path / "warp.so")).findings


def test_text_only_looks_at_nothing(broken, shop, monkeypatch):
    log = f"Python 3.9.2\n{broken[1]}\ngcc -shared warp.o -L{shop.root} -lgrid -o warp.so"
    expected = symcheck.explain(log, text_only=True)  # this also imports all that is needed
    touched = []
    with monkeypatch.context() as patch:
        for module, name in ((os, "stat"), (os, "lstat"), (os, "listdir"), (subprocess, "Popen")):
            patch.setattr(module, name, lambda *arguments, **_: touched.append(arguments))
        report = symcheck.explain(log, text_only=True, python="/no/such/python")
    assert not touched
    assert report == expected
    assert report.to_dict()["environment"] == {"python": None, "version": "3.9.2", "libc": None}


def test_what_follows_from_an_error_is_folded_into_it():
    (result,) = explained(UNOPENED, BLAMED).results
    finding = result.findings[0]
    assert (result.path, finding.cause, finding.severity) == (None, "cudnn-version", "error")
    assert "`_pywrap_tensorflow.so`, which is blamed, is fine" in finding.evidence[1]


def test_each_distinct_error_once_and_in_order():
    report = explained(undefined(TF_CLASS), not_found("libXext.so.6"), "> " + undefined(TF_CLASS))
    assert [result.path for result in report.results] == ["build/warp.so", None]


@pytest.mark.parametrize(
    ("lines", "severities"),
    [
        ([UNOPENED], ["error"]),
        ([UNOPENED, "Traceback (most recent call last):", "KeyError: 'a'"], ["note", "warning"]),
        (["torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"], ["note"]),
        (["This TensorFlow binary is optimized to use AVX2 instructions"], []),
        ([""], []),
    ],
)
def test_severity(lines, severities):
    report = explained(*lines)
    assert [result.findings[0].severity for result in report.results] == severities
    assert report.ok == ("error" not in severities)


def test_the_causes_of_a_failed_link_are_told_once():
    lines = [f"a.o:(.text+0x{n}): undefined reference to `sqlite3_f{n}'" for n in range(5)]
    report = explained(*lines)
    assert len(report.results) == 5
    assert str(report).count("error[missing-link]") == 1
    assert str(report).count("as above") == 4


@pytest.mark.parametrize("wrong", [b"\x7fELF\2\1\1", None, ["a log"]])
def test_what_is_not_a_log(wrong):
    with pytest.raises(symcheck.InputError):
        symcheck.explain(wrong)


def test_numbers_of_any_length():
    digits = "9" * 5000
    log = f"torch=={digits}.1\nCuda compilation tools, release {digits}.1\n{undefined(TF_CLASS)}"
    assert explained(log).findings[0].cause == "missing-link"


def test_an_unknown_message_of_a_script_that_is_here(shop):
    project = Project(shop)
    project.install("core/__init__.py"), project.record("core")
    (
        project.install("front/__init__.py", "from core import gone"),
        project.record("front", "1", "core"),
    )
    project.write("main.py", "import front")
    log = project.really("main.py").stderr
    report = symcheck.explain(log, python=project.env.python)
    assert (report.ok, [f.cause for f in report.findings]) == (False, ["dependency-version"])
