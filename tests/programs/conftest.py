import pytest

from symcheck.cli import main
from tests.programs.support import Project


@pytest.fixture
def project(shop):
    return Project(shop)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command, for its status and its two streams. What the catch-all hides is raised."""
    monkeypatch.setenv("SYMCHECK_TRACEBACK", "1")
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())
