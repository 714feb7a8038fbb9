"""Released wheels for another unicode width, and for NumPy 1."""

import pytest

import symcheck
from tests.causes.support import diagnose
from tests.real.support import python_of, unpack
from tests.toolchain import other_python

pytestmark = pytest.mark.real


def test_markupsafe_in_both_widths(shop):
    python = other_python("2.7")
    wide = shop.run(python, "-c", "import sys; print(sys.maxunicode)").strip() != "65535"
    for tag in ("cp27m", "cp27mu"):
        options = ("--python-version=27", f"--abi={tag}", "--platform=manylinux1_x86_64")
        path = unpack("MarkupSafe==1.1.1", shop.root / tag, *options) / "markupsafe/_speedups.so"
        if wide == tag.endswith("u"):
            assert symcheck.check(path, python, verify=True).results[0].verified == (
                "loads",
                None,
                True,
            )
            assert symcheck.check(path, python).findings == []
        else:
            assert diagnose(path, "unicode-width", python=python).confidence == "proven"


@pytest.mark.parametrize(("version", "causes"), [("1.3.7", ["numpy-abi"]), ("1.4.2", [])])
def test_module_built_against_numpy_1(tmp_path, version, causes):
    unpack(f"bottleneck=={version}", tmp_path, "--python-version=3.11")
    path = next(tmp_path.glob("bottleneck/reduce.*.so"))
    (result,) = symcheck.check(path, python_of("healthy"), verify=True).results
    assert [finding.cause for finding in result.findings] == causes
    assert result.verified.agrees
