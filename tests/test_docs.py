"""Runs the manual's examples, so that they stay true."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import symcheck
from symcheck.cli import COMMANDS
from tests.cli.running import SCHEMA, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def assert_shows(expected, actual):
    """`...` stands for anything, and so does the Python version."""
    expected = re.sub(
        r"(?m)^ *\.\.\.\n", "...", re.sub(r"Python 3[\d.]+\d", "Python ...", expected)
    )
    assert doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS), actual


def test_the_architecture_page_names_every_source_file():
    rows = dict(re.findall(r"(?m)^\| `([\w/]+)/` \| (.*)", page("architecture.md")))
    package = ROOT / "symcheck"
    for path in package.glob("*/**/*.py"):
        folder = path.parent.relative_to(package).as_posix()
        if folder != "causes" and path.stem != "__init__":
            assert f"`{path.stem}`" in rows[folder], path


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A clone in which the README's demo has been run."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "samples", folder / "samples")
    subprocess.run([sys.executable, "samples/build.py", "miniature"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["fixing.md", "building.md", "commands.md"])
def test_console_examples(checkout, name):
    variables = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "VIRTUAL_ENV": sys.prefix,
    }
    examples = blocks(page(name), "console")
    assert examples
    for example in examples:
        command, _, expected = example.removeprefix("$ ").partition("\n")
        done = subprocess.run(
            command, shell=True, cwd=checkout, env=variables, capture_output=True, text=True
        )
        assert_shows(expected, done.stdout)


def test_library_examples(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    outcome = doctest.testfile(str(ROOT / "docs/library.md"), module_relative=False)
    assert outcome.attempted
    assert not outcome.failed


def test_json_example():
    (example,) = blocks(page("json.md"), "json")
    jsonschema.validate(json.loads(example), SCHEMA)


def test_every_public_name_is_documented():
    assert [name for name in symcheck.__all__ if f"`{name}" not in page("library.md")] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    options = set(re.findall(r"--[a-z][a-z-]+", run(command, "--help", python=None).stdout))
    assert {option for option in options if f"`{option}" not in page("commands.md")} == {"--help"}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
