import pytest


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONHOME"):
        monkeypatch.delenv(name, raising=False)
