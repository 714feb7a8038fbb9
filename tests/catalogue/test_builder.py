import hashlib
import io
import random
import shutil
import tarfile
import zipfile

import pytest
import zstandard

from symcheck.catalogue.queries import Catalogue
from tools.catalogue.__main__ import main
from tools.catalogue.extract import contents_of
from tools.catalogue.origins import ORIGINS
from tools.catalogue.sources import Archive

OLD, NEW = (
    "_ZN3c104warnERKSs",
    "_ZN3c104warnERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
)
TAG = "manylinux_2_28_x86_64.whl"


@pytest.fixture
def build(tmp_path):
    def run(*arguments, data="data"):
        return main([*arguments, f"--data={tmp_path / data}", f"--cache={tmp_path / 'cache'}"])

    return run


@pytest.fixture
def torch(index, library):
    def publish(version, names, python="cp311", **others):
        members = {"torch/lib/libc10.so": library("libc10.so", names), **others}
        return index.publish(f"torch-{version}-{python}-{python}-{TAG}", members)

    return publish


def versions(folder, name):
    return list(Catalogue(folder).built_for([name], [])["torch"])


def test_records_a_release_from_its_wheel(build, index, library, tmp_path):
    library("libcudnn.so.9", [])
    base = library("libc10.so", ["_ZN3c101aE"])
    gpu = library(
        "libc10_cuda.so",
        ["_ZN3c101aE", "_ZN3c104cuda1bE"],
        "-Wl,--no-as-needed",
        "libc10.so",
        "libcudnn.so.9",
    )
    members = {
        "torch/lib/libc10_cuda.so": gpu,
        "torch/lib/libc10.so": base,
        "torch/lib/libgomp.so.1": b"",
    }
    index.publish(f"torch-2.0.0-cp39-cp39-{TAG}", members)
    wheel = index.publish(f"torch-2.0.0-cp310-cp310-{TAG}", members)
    index.publish("torch-2.0.0-cp312-cp312-win_amd64.whl", {})
    index.publish(f"torch-2.1.0rc1-cp310-cp310-{TAG}", members)

    assert build("torch") == 0

    catalogue = Catalogue(tmp_path / "data")
    (release,) = catalogue.releases("torch")
    assert release.libraries == ("libc10.so", "libc10_cuda.so", "libgomp.so.1")
    assert release.needs == ("libcudnn.so.9",)
    assert release.pythons == ("3.9", "3.10")
    assert release.distributions == ("torch",)
    assert release.source == wheel.name
    assert release.sha256 == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert catalogue.library_of("torch", "c10::a") == "libc10.so"
    assert catalogue.library_of("torch", "c10::cuda::b") == "libc10_cuda.so"


def test_twins_are_one_name_and_the_abi_is_kept_apart(build, torch, tmp_path):
    torch("2.6.0", [OLD])
    torch("2.7.0", [NEW])
    build("torch")
    assert (
        versions(tmp_path / "data", OLD) == versions(tmp_path / "data", NEW) == ["2.6.0", "2.7.0"]
    )
    assert [r.string_abi for r in Catalogue(tmp_path / "data").releases("torch")] == [0, 1]


def test_adding_a_release_needs_only_the_data_and_equals_a_remake(build, torch, index, tmp_path):
    torch("2.9.0", ["_ZN2at1aE", "_ZN2at1bE"])
    torch("2.10.0", ["_ZN2at1bE", "_ZN2at1cE"])
    build("torch")
    shutil.rmtree(tmp_path / "cache")
    index.ranges.clear()
    between = torch("2.9.1", ["_ZN2at1aE", "_ZN2at1cE", "_ZN2at1dE"])
    torch("2.11.0", ["_ZN2at1aE"])

    assert build("torch==2.9.1") == 0

    assert {name for name, _ in index.ranges} == {between.name}
    assert [versions(tmp_path / "data", f"at::{name}") for name in "abcd"] == [
        ["2.9.0", "2.9.1"],
        ["2.9.0", "2.10.0"],
        ["2.9.1", "2.10.0"],
        ["2.9.1"],
    ]
    build("torch")
    build("torch", "--remake", data="again")
    assert (tmp_path / "data/torch.bin").read_bytes() == (tmp_path / "again/torch.bin").read_bytes()


def test_a_second_run_downloads_nothing(build, torch, index):
    torch("2.0.0", [OLD])
    build("torch")
    index.ranges.clear()
    assert build("torch", "--remake") == 0
    assert index.ranges == []


def test_other_members_are_not_downloaded(build, torch, index):
    torch("2.0.0", [OLD], ballast=random.Random(0).randbytes(1_000_000))
    build("torch")
    assert 0 < sum(size for _, size in index.ranges) < 100_000


@pytest.mark.parametrize("fault", ["not a zip", "no library", "cut short"])
def test_one_bad_wheel_does_not_lose_the_rest(
    fault, build, torch, index, library, tmp_path, caplog
):
    torch("2.0.0", [OLD])
    cut = {"torch/lib/libc10.so": library("libc10.so", [OLD])[:5000]}
    bad = index.publish(
        f"torch-2.1.0-cp311-cp311-{TAG}", cut if fault == "cut short" else {"a": ""}
    )
    if fault == "not a zip":
        bad.write_bytes(b"x" * 100)
    assert build("torch") == 1
    assert "torch 2.1.0: " in caplog.text
    assert versions(tmp_path / "data", OLD) == ["2.0.0"]


def test_a_server_without_ranges_is_reported(build, torch, index, caplog):
    torch("2.0.0", [OLD])
    index.answers_ranges = False
    assert build("torch") == 1
    assert "does not answer range requests" in caplog.text


def test_an_unreleased_version_is_reported(build, index, caplog):
    assert build("torch==9.9") == 1
    assert "found no release 9.9" in caplog.text


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"CUDA": "10.1", "CUDA_LIB": "10", "CUDNN": "7"},
            "libcudart.so.10.1 libcublas.so.10 libcudnn.so.7",
        ),
        (
            {"CUDA": "11.2", "CUDART": "11.0", "CUBLAS": "11", "CUDNN": "8"},
            "libcudart.so.11.0 libcublas.so.11 libcudnn.so.8",
        ),
    ],
)
def test_records_what_tensorflow_opens(settings, expected, build, index, library, tmp_path):
    framework = library("libtensorflow_framework.so.2", ["TF_Version"])
    header = "".join(f'#define TF_{k}_VERSION "{v}"\n' for k, v in settings.items())
    members = {
        "tf/libtensorflow_framework.so.2": framework,
        "tf/include/cuda/cuda_config.h": header,
    }
    index.publish(f"tensorflow-2.1.0-cp37-cp37m-{TAG}", members)
    build("tensorflow")
    (release,) = Catalogue(tmp_path / "data").releases("tensorflow")
    assert set(expected.split()) <= set(release.needs)


@pytest.mark.parametrize("suffix", [".tar.bz2", ".conda"])
def test_reads_conda_packages_with_symbol_versions(suffix, index, library, tmp_path):
    (tmp_path / "map").write_text("V_1 { global: a; }; V_2 { global: b; }; V_3 { };")
    content = library("libstdc++.so.6", ["a", "b"], "-Wl,--version-script=map")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2" if suffix == ".tar.bz2" else "w") as tar:
        member = tarfile.TarInfo("lib/libstdc++.so.6.0.1")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    path = index.folder / f"libstdcxx{suffix}"
    if suffix == ".conda":
        with zipfile.ZipFile(path, "w") as outer:
            outer.writestr("pkg-libstdcxx.tar.zst", zstandard.compress(packed.getvalue()))
    else:
        path.write_bytes(packed.getvalue())
    url = f"http://127.0.0.1:{index.server_port}/files/{path.name}"

    archive = Archive(path.name, url, "0" * 64, path.stat().st_size)
    (read,) = contents_of(archive, ORIGINS["libstdc++"], tmp_path / "cache").libraries

    assert (read.soname, read.exports) == ("libstdc++.so.6", ["a@V_1", "b@V_2"])
    assert read.versions == ["V_1", "V_2", "V_3"]
