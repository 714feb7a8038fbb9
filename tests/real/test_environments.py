"""Whole environments of real packages."""

import pytest

import symcheck
from tests.real.installs import UnavailableError, install
from tests.toolchain import really_load

pytestmark = pytest.mark.real


def check(name):
    try:
        python = install(name)
    except UnavailableError as error:
        pytest.skip(str(error))
    return python, symcheck.check_environment(python, gpu=[])


@pytest.mark.parametrize("name", ["healthy", "tf-2.22", "tf-conda", "torch-cpu", "torch-2.7"])
def test_a_working_environment_has_no_errors(name):
    python, report = check(name)
    assert report.ok, str(report)
    assert len(report.results) > 30
    for result in report.results:
        if result.verdict != "loads":  # an optional plugin
            assert really_load(result.path, python=python) == ("fails", result.loader_error)


def test_absent_cuda_is_said_once_and_not_for_each_op():
    python, report = check("tf-gpu-1.2")
    failing = [result for result in report.results if result.verdict == "fails"]
    errors = [finding for finding in report.findings if finding.severity == "error"]
    assert len(failing) > 15
    assert {finding.cause for finding in errors} == {"cudnn-version", "library-not-found"}
    assert len(errors) <= 3  # cuDNN, the toolkit and the driver
    entry = next(r for r in failing if r.path.endswith("_pywrap_tensorflow_internal.so"))
    assert really_load(entry.path, python=python) == ("fails", entry.loader_error)
