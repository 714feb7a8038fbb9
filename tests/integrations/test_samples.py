"""Each real tool stops on the broken sample with the diagnosis, then builds the mended one."""

import sys
from pathlib import Path

import pytest

from tests.integrations.projects import (
    PIP_WHEEL,
    assert_imports,
    break_sample,
    copy_sample,
    passes,
    stops,
    unpack_wheel,
)
from tests.toolchain import require

DIAGNOSIS = ("error[missing-link]: not linked against `libgomp.so.1`", "omp_get_max_threads")


@pytest.mark.parametrize(
    ("sample", "recipe", "tools"),
    [
        ("setuptools", "setup.py", ()),
        ("scikit-build-core", "CMakeLists.txt", ("cmake", "ninja")),
        ("meson-python", "meson.build", ("meson", "ninja")),
    ],
)
def test_pip_wheel(shop, sample, recipe, tools):
    require(*tools)
    copy_sample(sample, shop.root)
    whole = break_sample(recipe)
    output = stops(*PIP_WHEEL, "--no-build-isolation", ".")
    assert all(text in output for text in DIAGNOSIS), output
    assert not list(shop.root.glob("dist/*.whl"))

    Path(recipe).write_text(whole)  # and nothing is cleaned
    passes(*PIP_WHEEL, "--no-build-isolation", ".")
    assert_imports("import threads; assert threads.count()", unpack_wheel("site"))


def test_make(shop):
    copy_sample("makefile", shop.root)
    whole = break_sample("Makefile")
    output = stops("make", f"PYTHON={sys.executable}")
    assert all(text in output for text in DIAGNOSIS), output
    assert not Path("threads.so").exists()

    Path("Makefile").write_text(whole)
    assert "threads.so: loads" in passes("make", f"PYTHON={sys.executable}")
    assert_imports("import threads; assert threads.count()", ".")
