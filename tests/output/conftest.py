import pytest

from symcheck.cli import main
from tests.output.scenes import build_hostile, build_scene


@pytest.fixture(scope="session")
def _scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    build_scene(folder)
    build_hostile(folder)
    return folder


@pytest.fixture
def show(_scenes, monkeypatch, capsys):
    """Runs the command line among the scenes, and gives its status and output."""
    monkeypatch.chdir(_scenes)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    def run(*words):
        status = main([*words, "--python", "env"])
        printed = capsys.readouterr()
        return status, printed.out or printed.err

    return run
