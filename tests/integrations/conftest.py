import os
import sys

import pytest


@pytest.fixture(autouse=True)
def _own_tools_first(monkeypatch):
    """As if the environment that runs the tests were active, and nothing else were going on."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CIBUILDWHEEL", "GITHUB_ACTIONS", "DESTDIR"):
        monkeypatch.delenv(name, raising=False)
