import sys

import pytest

from tests.integrations.projects import module_source, passes, run, stops

PYTEST = (sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "-p", "no:cacheprovider")


@pytest.fixture
def project(shop):
    shop.write("test_own.py", "def test_own(): pass")
    shop.library("pkg/good.so", module_source("good"))
    shop.library("pkg/ext.so", module_source("ext", "omp_get_max_threads"))
    return shop


def test_each_extension_is_an_item(project):
    output = stops(*PYTEST, "-v", "--strict-markers", "--symcheck=pkg")
    assert "symcheck::pkg/good.so PASSED" in output and "symcheck::pkg/ext.so FAILED" in output
    assert "error[missing-link]: not linked against `libgomp.so.1`" in output
    assert "collected 3 items" in output and "1 failed, 2 passed" in output

    project.library("pkg/ext.so", module_source("ext", "omp_get_max_threads"), "-lgomp")
    assert "2 passed, 1 deselected" in passes(*PYTEST, "--symcheck", "pkg", "-m", "symcheck")


def test_settings(project):
    project.write("pyproject.toml", "[tool.symcheck]\nignore = [{path = 'pkg/ext.*'}]")
    assert "2 passed" in passes(*PYTEST, "--symcheck=pkg/ext.so")


def test_a_path_that_cannot_be_checked_is_an_error(project):
    status, output = run(*PYTEST, "--symcheck=pkg/gone.so")
    assert status == pytest.ExitCode.INTERRUPTED
    assert "symcheck: pkg/gone.so: no such file" in output and "Traceback" not in output


def test_unused_it_imports_next_to_nothing(project):
    test = "import sys\ndef test(): print(*sorted(m for m in sys.modules if 'symcheck' in m))"
    project.write("test_own.py", test)
    imported = passes(*PYTEST, "-qs").splitlines()[0]
    assert imported == "symcheck symcheck.integrations symcheck.integrations.pytest_plugin"
