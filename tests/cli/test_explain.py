import io
import json
import subprocess
import sys

import pytest

from symcheck.cli import main
from tests.causes.in_logs.support import TF_CLASS, undefined

LOG = undefined(TF_CLASS)
SURVIVED = "W dso_loader.cc:1] Could not load dynamic library 'libcuda.so.1'\nKeyError: 'a'"


@pytest.fixture
def explain(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(log, *words):
        data = log if isinstance(log, bytes) else log.encode()
        (tmp_path / "log").write_bytes(data)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return main(["explain", *words]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("words", [(), ("-",), ("log",), ("--", "log"), ("--text-only", "log")])
def test_a_file_or_standard_input(explain, words):
    status, output, errors = explain(LOG.encode("utf-16"), *words)
    assert (status, errors) == (1, "")
    assert "error[missing-link]" in output


@pytest.mark.parametrize(
    ("log", "words", "status", "text"),
    [
        ("epoch 1 done", (), 0, "No load error was found in the log."),
        ("RuntimeError: CUDA out of memory.", (), 0, "note[not-a-link-error]"),
        (SURVIVED, (), 0, "warning[library-not-found]"),
        (SURVIVED, ("--strict",), 1, "warning[library-not-found]"),
        (LOG, ("--ignore", "missing-link"), 0, "the log says"),
        (LOG, ("-v",), 1, "extra_link_args"),
        (LOG, ("--format", "sarif"), 1, '"missing-link"'),
        (LOG, ("--format", "github"), 1, "::error"),
    ],
)
def test_status_and_output(explain, log, words, status, text):
    found, output, _ = explain(log, *words)
    assert found == status
    assert text in output


def test_quiet_prints_only_errors(explain):
    assert explain("RuntimeError: CUDA out of memory.", "-q") == (0, "", "")


def test_json(explain):
    (result,) = json.loads(explain(LOG, "--format", "json")[1])["results"]
    assert (result["path"], result["verdict"]) == ("build/warp.so", "fails")
    assert result["loader_error"] == LOG.removeprefix("ImportError: ")
    assert result["findings"][0]["symbols"][0]["name"] == TF_CLASS


@pytest.mark.parametrize(
    ("log", "words", "complaint"),
    [
        (b"\x7fELF\2\1\1\0", ("log",), "`symcheck check`"),
        (LOG, ("absent.log",), "no such file"),
        (LOG, (".",), "is a directory"),
        (LOG, (LOG,), "pipe it"),
        (LOG, ("log", "log"), "one log at a time"),
        (LOG, ("--ignore", "missing-lnk"), "did you mean"),
        (LOG, ("--python", "/no/such/python"), "/no/such/python"),
    ],
)
def test_bad_input(explain, log, words, complaint):
    status, output, errors = explain(log, *words)
    assert (status, output) == (2, "")
    assert complaint in errors


def test_text_only_reads_no_settings(explain, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.symcheck]\nignore = 3 3")
    assert explain(LOG, "--text-only")[0] == 1


def test_the_log_cannot_drive_the_terminal(explain):
    output = explain(undefined("grid_open", "/x/a\x1b]0;title\x07\x9b2J\u202e.so"))[1]
    assert "grid_open" in output
    assert output.replace("\n", "").isprintable()


def test_a_check_imports_none_of_this(shop):
    path = shop.library("fine.so", "int f(void) { return 1; }")
    code = (
        "import sys; from symcheck.cli import main; assert main(sys.argv[1:]) == 0; "
        "print([m for m in sys.modules if m.endswith(('_phrases', '.log', '.symbols.abi'))])"
    )
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[]"
