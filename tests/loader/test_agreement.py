import pytest

from tests.loader.agreement import compare
from tests.loader.oracle import AARCH64, GLIBC, I686, MUSL


@pytest.mark.parametrize(
    ("platform", "count"),
    [(GLIBC, 150), (MUSL, 80), (AARCH64, 15), (I686, 15)],
    ids=["glibc", "musl", "aarch64", "i686"],
)
def test_random_graphs(programs, readers, tmp_path, platform, count):
    tally, disagreements = compare(programs, platform, tmp_path, range(count), readers["index"])
    assert not disagreements, disagreements[0]
    assert tally["loads"] > count / 2
    assert len(tally) > 3


def test_random_graphs_through_lief(programs, readers, tmp_path):
    tally, disagreements = compare(programs, GLIBC, tmp_path, range(30), readers["lief"])
    assert not disagreements, disagreements[0]
    assert tally["loads"] > 15
