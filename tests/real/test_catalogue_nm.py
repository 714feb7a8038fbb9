"""The catalogue against `nm -D` on installed libraries, some of which it was not made from."""

import random
import re
import subprocess
from functools import cache

import pytest

from symcheck.catalogue.ownership import OWNERS, outermost
from symcheck.catalogue.queries import Catalogue
from symcheck.symbols import abi_neutral
from tests.real.installs import UnavailableError, find_python, install

pytestmark = pytest.mark.real

CATALOGUE = Catalogue()
SAMPLE = 2000
TORCH = ("libc10.so", "libc10_cuda.so", "libtorch_cpu.so", "libtorch_cuda.so", "libtorch_python.so")
FRAMEWORK = ("libtensorflow_framework.so*",)


def nm(path):
    listing = subprocess.check_output(["nm", "-D", "-p", "--defined-only", path], text=True)
    return [line.split()[1:] for line in listing.splitlines() if line.split()[1] != "A"]


def sample(names):
    return random.Random(0).sample(sorted(names), min(SAMPLE, len(names)))


@cache
def exports(recipe, package, patterns):
    """The package's own names, each with nm's letter for its kind."""
    try:
        root = install(recipe).parents[1] / "lib"
    except UnavailableError as error:
        pytest.skip(str(error))
    files = {file.resolve() for pattern in patterns for file in root.rglob(pattern)}
    names = {name.partition("@")[0]: kind for file in files for kind, name in nm(file)}
    return {name: kind for name, kind in names.items() if OWNERS[package].owns(outermost(name))}


def has(package, version, name):
    return version in CATALOGUE.having(name).get(package, ())


# Another build of a release has other weak copies of inline functions, which nobody imports.
@pytest.mark.parametrize(
    ("recipe", "package", "version", "patterns", "share"),
    [
        ("torch-2.7", "torch", "2.7.0", TORCH, 1),
        ("torch-2.7", "nccl", "2.26.2", ("libnccl.so.2",), 1),
        ("torch-2.7", "nvjitlink", "12.6.85", ("libnvJitLink.so.12",), 1),
        ("torch-2.7", "cuda-runtime", "12.6.77", ("libcudart.so.12",), 1),
        ("torch-2.7", "cudnn", "9.5.1.17", ("libcudnn.so.9",), 1),
        ("cudnn-9", "cudnn", "9.1.0.70", ("libcudnn.so.9",), 1),
        ("tf-gpu-1.2", "tensorflow", "1.2.1", ("_pywrap_tensorflow_internal.so",), 1),
        ("torch-cpu", "torch", "2.13.0", TORCH, 0.99),
        ("tf-1.8", "tensorflow", "1.8.0", FRAMEWORK, 0.99),
        ("tf-1.14", "tensorflow", "1.14.0", FRAMEWORK, 0.99),
        ("tf-2.8", "tensorflow", "2.8.4", FRAMEWORK, 0.99),
        ("tf-2.15", "tensorflow", "2.15.1", FRAMEWORK, 0.99),
        ("tf-2.22", "tensorflow", "2.22.0", FRAMEWORK, 0.99),
    ],
)
def test_has_what_nm_lists(recipe, package, version, patterns, share):
    listed = exports(recipe, package, patterns)
    names = sample([name for name, kind in listed.items() if share == 1 or kind not in "WVu"])
    missing = [name for name in names if not has(package, version, name)]
    print(f"{recipe}: {len(names) - len(missing)} of {len(names)} names of {package}")
    assert len(names) > 20
    assert len(missing) <= (1 - share) * len(names), missing[:10]


def test_lacks_what_nm_does_not_list():
    libraries = (*TORCH, "libtorch.so", "libshm.so")
    old = {abi_neutral(name) for name in exports("torch-2.7", "torch", libraries)}
    later = [name for name in exports("torch-cpu", "torch", TORCH) if abi_neutral(name) not in old]
    assert len(later) > 1000
    assert [name for name in sample(later) if has("torch", "2.7.0", name)] == []


def test_places_the_conda_build_in_its_release():
    listed = exports("tf-conda", "tensorflow", FRAMEWORK)
    (record,) = install("tf-conda").parents[1].glob("conda-meta/tensorflow-base-*.json")
    version = record.name.split("-")[2]
    strong = sorted(name for name, kind in listed.items() if kind in "TDBR")
    chance = random.Random(0)
    files = [chance.sample(strong, 50) for _ in range(200)]  # about what a custom op imports
    placed = sum(version in CATALOGUE.built_for(f, ["libprotobuf.so"])["tensorflow"] for f in files)
    unlinked = sum(version in CATALOGUE.built_for(f, [])["tensorflow"] for f in files)
    print(f"tf-conda: {placed} of {len(files)} placed; {unlinked} if protobuf is not linked")
    assert placed >= 0.9 * len(files)


@pytest.mark.parametrize("minor", ["2.7", "3.6", "3.8", "3.11", "3.13"])
def test_public_python_api_of_another_build(minor):
    try:
        python = find_python(minor)
    except UnavailableError as error:
        pytest.skip(str(error))
    files = [python, *python.parents[1].glob(f"lib/libpython{minor}*.so.1.0")]
    names = {name for file in files for _, name in nm(file) if re.match("Py(?!Init|FPE)", name)}
    assert len(names) > 500
    for name in names:
        assert any(v.startswith(f"{minor}.") for v in CATALOGUE.having(name).get("cpython", ())), (
            name
        )
