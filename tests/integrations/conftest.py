import os
import sys

import pytest


@pytest.fixture(autouse=True)
def _own_tools_first(monkeypatch):
    """As if the environment that runs the tests were active, and nothing else were going on."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CIBUILDWHEEL", "GITHUB_ACTIONS", "DESTDIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _cached_bytecode(monkeypatch, tmp_path_factory):
    """Compiling pip and setuptools anew in each child would take most of these tests' time."""
    if os.environ.get("PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
