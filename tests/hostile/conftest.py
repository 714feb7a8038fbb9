import json
import os
import sys
import venv
from pathlib import Path
from typing import NamedTuple

import pytest

from symcheck.cli import main


class Answer(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The working directory, which is a project's."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def prefix(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    return tmp_path / "env"


@pytest.fixture
def site(prefix):
    return Path(prefix, "lib", "python{}.{}".format(*sys.version_info), "site-packages")


@pytest.fixture
def cli(here, prefix, capsys, monkeypatch):
    """Runs a command for an empty environment. What the catch-all would hide is raised."""
    monkeypatch.setenv("SYMCHECK_TRACEBACK", "1")
    monkeypatch.setenv("VIRTUAL_ENV", str(prefix))

    def run(*words):
        answer = Answer(main([os.fspath(word) for word in words]), *capsys.readouterr())
        assert "could not be made" not in answer.err
        assert (answer.out + answer.err).replace("\n", "").isprintable()
        return answer

    return run
