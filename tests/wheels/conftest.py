import tempfile

import pytest


@pytest.fixture
def env(shop):
    return shop.environment()


@pytest.fixture
def scratch(shop, monkeypatch):
    """The folder in which temporary folders are made, here and in children."""
    folder = shop.root / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
