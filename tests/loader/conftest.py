import pytest

from symcheck.formats.reader import Reader
from tests.loader.oracle import Programs, Rig


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return Programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def readers():
    made = {"index": Reader(), "lief": Reader(always_lief=True)}
    yield made
    for reader in made.values():
        reader.close()


@pytest.fixture
def rig(shop, programs, readers):
    return Rig(programs, reader=readers["index"])


@pytest.fixture
def check(shop, programs, readers):
    """Holds a case against the real loader, through each reader."""

    def check(case):
        Rig(programs, reader=readers["index"]).check(case)
        Rig(programs, reader=readers["lief"]).check(case._replace(files={}))

    return check
