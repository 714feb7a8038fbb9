"""Released wheels for Windows and macOS: faults that their users have reported, and sound ones."""

import zipfile

import pytest

import symcheck
from symcheck.formats.reader import Reader
from tests.real.foreign_wheels import INTEL_MACOS, MACOS, WINDOWS, wheel

pytestmark = pytest.mark.real


def faults(report, name=""):
    results = (result for result in report.results if name in result.path)
    return {f.cause for result in results for f in result.findings if f.severity == "error"}


def on_torch(add_on, platform):
    return symcheck.check(wheel(add_on, platform), with_wheels=wheel("torch==2.4.0", platform))


def test_torch_for_windows_lacks_its_openmp():
    report = symcheck.check(wheel("torch==2.4.0", WINDOWS))
    assert faults(report) == {"library-not-found"} and "libomp140.x86_64.dll" in str(report)


@pytest.mark.parametrize(
    ("add_on", "platform"),
    [
        ("torchvision==0.20.1", WINDOWS),
        ("torchvision==0.20.1", MACOS),
        ("torchaudio==2.5.1", MACOS),
    ],
)
def test_an_add_on_for_a_newer_torch(add_on, platform):
    report = on_torch(add_on, platform)
    assert "framework-version" in faults(report)
    assert "at::SavedTensorDefaultHooks::set_tracing(bool)" in str(report)


@pytest.mark.parametrize(
    ("add_on", "platform"),
    [
        ("torchvision==0.18.1", WINDOWS),
        ("torchvision==0.18.1", MACOS),
        ("torchtext==0.18.0", MACOS),
    ],
)
def test_an_add_on_for_an_older_torch(add_on, platform):
    assert "framework-version" in faults(on_torch(add_on, platform))


@pytest.mark.parametrize("platform", [WINDOWS, MACOS])
def test_the_add_on_that_fits_has_no_fault_of_its_own(platform):
    report = on_torch("torchvision==0.19.0", platform)
    assert faults(report) == ({"library-not-found"} if platform == WINDOWS else set())
    assert ("`fbgemm.dll` needs `libomp140" in str(report)) == (platform == WINDOWS)


def test_torch_for_macos_loads_though_it_was_renamed():
    report = symcheck.check(wheel("torch==2.4.0", MACOS))
    (error,) = (finding for finding in report.findings if finding.severity == "error")
    assert report.results[-1].verdict == "loads" and "its WHEEL file says" in error.message


@pytest.mark.parametrize("requirement", ["lightgbm==4.5.0", "kiwisolver==1.4.7"])
def test_the_visual_cxx_runtime_is_a_note(requirement):
    report = symcheck.check(wheel(requirement, WINDOWS))
    assert {(f.severity, f.cause) for f in report.findings} == {("note", "msvc-runtime")}


def test_an_old_cxx_runtime_that_another_package_has_loaded(shop):
    for requirement in ("optree==0.19.0", "PyQt5-Qt5==5.15.2"):
        with zipfile.ZipFile(wheel(requirement, WINDOWS)) as archive:
            archive.extractall(shop.root)
    qt = "import ctypes; ctypes.CDLL('PyQt5/Qt5/bin/Qt5Core.dll')\n"
    shop.write("optree/__init__.py", "")  # it needs packages that are not here
    for start, expected in (("", set()), (qt, {"msvc-runtime"})):
        script = shop.write("main.py", f"{start}import optree._C")
        report = symcheck.check(script, platform=WINDOWS)
        assert {f.cause for f in report.findings if f.severity != "note"} == expected


@pytest.mark.parametrize(
    ("requirement", "platform", "cause", "words"),
    [
        ("lightgbm==4.5.0", MACOS, "library-not-found", "brew install libomp"),
        ("xgboost==2.1.1", MACOS, "library-not-found", "brew install libomp"),
        ("proxsuite==0.7.2", MACOS, "library-not-found", "libc++.1.dylib"),
        ("cramjam==2.6.2", INTEL_MACOS, "os-version", "chkstk_darwin"),
        ("python-mecab-ko==1.3.5", INTEL_MACOS, "os-version", "libmecab"),
        ("arcticdb==6.18.5", MACOS, "os-version", "__hash_memory"),
        ("cbcbox==2.935", MACOS, "code-signature", "codesign"),
    ],
)
def test_a_reported_fault_on_macos(requirement, platform, cause, words):
    report = symcheck.check(wheel(requirement, platform))
    assert cause in faults(report) and words in str(report)


@pytest.mark.parametrize(("platform", "ending"), [(WINDOWS, ".dll"), (MACOS, ".dylib")])
def test_our_readers_agree_with_lief_on_torch(shop, platform, ending):
    with zipfile.ZipFile(wheel("torch==2.4.0", platform)) as archive:
        paths = [archive.extract(name) for name in archive.namelist() if name.endswith(ending)]
    ours, lief = Reader(), Reader(always_lief=True)
    assert len(paths) > 1
    for path in paths:
        first, second = ours.read(path).tables, lief.read(path).tables
        assert (set(first.imports), first.exports) == (set(second.imports), second.exports)
    lief.close()
