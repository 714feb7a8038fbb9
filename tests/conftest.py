import signal
import warnings

import pytest

from tests.toolchain import Workshop

_AMBIENT = (
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_BIND_NOW", "PYTHONPATH", "FORCE_COLOR", "NO_COLOR"),
    *("UV_PROJECT_ENVIRONMENT", "UV_PYTHON"),  # which nox sets
)

# An interrupted build spares what runs under nohup. Unlike SIG_IGN, a handler is not inherited.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    for name in _AMBIENT:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A workshop that is also the working directory."""
    monkeypatch.chdir(tmp_path)
    return Workshop(tmp_path)


@pytest.fixture
def forking(monkeypatch):
    """pytest-xdist keeps a thread in each process, beside which symcheck would not fork."""
    monkeypatch.setattr("symcheck.host.workers.can_fork", lambda: True)
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
