"""The ROI-pooling sample against real TensorFlow, with tf.load_op_library as the oracle."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import symcheck
from tests.causes.support import NEW_ABI, OLD_ABI, diagnose, text_of
from tests.cli.running import run
from tests.real.support import python_of, site_of, unpack
from tests.test_docs import assert_shows, blocks

pytestmark = pytest.mark.real

SAMPLES = Path(__file__).parents[2] / "samples"
RELEASES = [
    "tf-1.2",
    "tf-1.4",
    "tf-1.8",
    "tf-1.14",
    "tf-1.15",
    "tf-2.8",
    "tf-2.15",
    "tf-2.22",
    "tf-conda",
]
WAYS = {
    "good": [],
    "no-link": ["missing-link"],
    "link-first": ["missing-link"],
    "wrong-abi": ["cxx11-abi"],
    "both": ["missing-link", "cxx11-abi"],
}


@pytest.fixture(scope="module", params=RELEASES)
def built(request, tmp_path_factory):
    python, out = python_of(request.param), tmp_path_factory.mktemp(request.param)
    script = [sys.executable, SAMPLES / "build.py", "roi_pooling", "--python", python, "--out", out]
    subprocess.run(script, check=True)
    return python, out


def run_op(python, path):
    return subprocess.run(
        [python, SAMPLES / "roi_pooling/run.py", path], capture_output=True, text=True
    )


@pytest.mark.parametrize("way", WAYS)
def test_verdict_causes_and_fix(built, way):
    python, out = built
    path = out / way / "roi_pooling.so"
    flags = symcheck.flags("tensorflow", python)
    (result,) = symcheck.check(path, python).results
    # Before 1.4 there is nothing to link.
    causes = [cause for cause in WAYS[way] if flags.link_flags or cause != "missing-link"]
    assert [(f.cause, f.confidence) for f in result.findings] == [(c, "proven") for c in causes]
    if causes:
        assert result.loader_error in run_op(python, path).stderr
        fixes = [finding.fix for finding in result.findings]
        # right.o is the source compiled with the framework's flag, which is the one to be reported.
        reported = [flag for fix in fixes for flag in fix.compile_flags]
        assert reported == [
            f for f in flags.compile_flags if "cxx11-abi" in causes and f in (OLD_ABI, NEW_ABI)
        ]
        linked = (
            flags.link_flags if way == "wrong-abi" else [f for fix in fixes for f in fix.link_flags]
        )
        path = out / way / "rebuilt.so"
        subprocess.run(["g++", "-shared", out / "objects/right.o", *linked, "-o", path], check=True)
    assert run_op(python, path).stdout == "[[[5.0, 7.0], [13.0, 15.0]]]\n"


def test_flags_are_those_of_sysconfig(built):
    python, _ = built
    script = (
        "import json, tensorflow as tf; s = tf.sysconfig;"
        "print(json.dumps([s.get_compile_flags(), s.get_link_flags()]"
        " if hasattr(s, 'get_link_flags') else [['-I' + s.get_include()], None]))"
    )
    compiling, linking = json.loads(
        subprocess.run([python, "-c", script], capture_output=True).stdout
    )
    flags = symcheck.flags("tensorflow", python)
    assert set(compiling) <= set(flags.compile_flags)
    assert linking in (None, flags.link_flags)


def test_the_compilers_default_standard_on_1_14(shop):
    python = python_of("tf-1.14")
    flags = symcheck.flags("tensorflow", python)
    plain = [flag for flag in flags.compile_flags if "std=" not in flag]
    source = (SAMPLES / "roi_pooling/roi_pooling_op.cc").read_text()
    path = shop.cxx_library("op.so", source, "-std=c++17", *plain, *flags.link_flags)
    finding = diagnose(path, "signature-mismatch", python=python)
    assert run_op(python, shop.rebuild(path, finding.fix)).returncode == 0


def test_op_built_for_a_later_release(shop):
    flags = symcheck.flags("tensorflow", python_of("tf-2.22"))
    source = (SAMPLES / "roi_pooling/roi_pooling_op.cc").read_text()
    path = shop.cxx_library("op.so", source, *flags.compile_flags, *flags.link_flags)
    finding = diagnose(path, "framework-version", python=python_of("tf-2.15"))
    assert "built for TensorFlow 2.22, but 2.15.1" in finding.message


def test_tensorflow_text_of_another_release(tmp_path, monkeypatch):
    python = python_of("tf-2.22")
    monkeypatch.setenv(
        "PYTHONPATH", str(unpack("tensorflow-text==2.19.0", tmp_path, "--python-version=3.11"))
    )
    path = tmp_path / "tensorflow_text/core/pybinds/tflite_registrar.so"
    finding = diagnose(path, "framework-version", python=python)
    assert "built for TensorFlow 2.19" in finding.message


@pytest.fixture
def gpu_build(shop, monkeypatch):
    """tensorflow-gpu 1.2.1, with stand-ins for the CUDA 8 libraries beside cuDNN."""
    python = python_of("tf-gpu-1.2")
    module = site_of(python) / "tensorflow/python/_pywrap_tensorflow_internal.so"
    imports = [line.split()[-1] for line in shop.run("nm", "-Du", module).splitlines()]
    cudnn = [name for name in imports if name.startswith("cudnn")]
    others = [name for name in imports if name.lstrip("_").startswith("cu") and name not in cudnn]

    def stand_in(soname, names):
        source = "".join(f"int {name}() {{ return 0; }}" for name in names)
        return shop.library(f"cuda/{soname}", source, f"-Wl,-soname,{soname}")

    stand_in("libcuda.so.1", others)
    for stem in ("cusolver", "cublas", "cufft", "curand", "cudart"):
        stand_in(f"lib{stem}.so.8.0", [])
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop.root / "cuda"))
    return (
        python,
        module,
        lambda: stand_in(
            "libcudnn.so.4", [n for n in cudnn if "Dropout" not in n and "RNN" not in n]
        ),
    )


@pytest.mark.parametrize(
    ("answering", "words"),
    [
        ("nothing", ["needs cuDNN 5", "no cuDNN"]),
        ("4", ["really cuDNN 4", "too old", "came in cuDNN 5"]),
        ("9.1", ["really cuDNN 9.1.0", "too new", "went in cuDNN 8"]),
    ],
)
def test_cudnn(shop, gpu_build, answering, words):
    python, module, version_4 = gpu_build
    if answering != "nothing":
        nine = site_of(python_of("cudnn-9")) / "nvidia/cudnn/lib/libcudnn.so.9"
        (shop.root / "cuda/libcudnn.so.5").symlink_to(version_4() if answering == "4" else nine)
    finding = diagnose(module, "cudnn-version", python=python)
    assert all(word in text_of(finding) for word in words)


@pytest.mark.parametrize("built", ["tf-1.8"], indirect=True)
def test_the_readmes_diagnosis(built, monkeypatch):
    python, out = built
    monkeypatch.chdir(out / "both")
    (shown,) = blocks((SAMPLES.parent / "README.md").read_text(), "text")
    expected = re.sub(r"\b\d+ symbols", "... symbols", shown.partition("\n")[2])
    assert_shows(expected, f"{symcheck.check('roi_pooling.so', python)}\n")


def test_a_repaired_op_runs(built):
    python, out = built
    mended = out / "no-link/mended.so"
    done = run("repair", out / "no-link/roi_pooling.so", "-o", mended, python=python)
    assert done.returncode == 0, done.stdout
    assert run_op(python, mended).stdout == "[[[5.0, 7.0], [13.0, 15.0]]]\n"
