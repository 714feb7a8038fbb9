"""The two readers, and the description of an environment, on real installations."""

import pytest

from symcheck.formats.reader import Reader
from symcheck.targets.discovery import discover
from symcheck.targets.sysroot import discover_in
from tests.formats.comparing import assert_readers_agree
from tests.real.support import python_of
from tests.targets.asking import assert_describes

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("tf-1.8", "tensorflow/libtensorflow_framework.so"),
        ("tf-2.22", "tensorflow/libtensorflow_framework.so.2"),
        ("healthy", "*.libs/*.so*"),  # rewritten by patchelf
        ("healthy", "numpy/**/*.so"),
        ("tf-conda", "../../libabsl_s*.so"),
    ],
)
def test_the_readers_agree(name, pattern):
    site = next(python_of(name).parents[1].glob("lib/python3.*/site-packages"))
    paths, lief = sorted(site.glob(pattern)), Reader(always_lief=True)
    assert paths
    for path in paths:
        assert_readers_agree(path, Reader(), lief)
    lief.close()


@pytest.mark.parametrize("name", ["tf-conda", "tf-1.14", "healthy"])
def test_the_environment_is_what_its_interpreter_says(name):
    python = python_of(name)
    assert_describes(discover(str(python), Reader()), python)
    assert_describes(discover_in("/", str(python), Reader(), []), python, "-s")
