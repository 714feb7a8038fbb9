"""cudnn-version, libraries that are opened at run time, and cuda-arch."""

import pytest

import symcheck
from tests.causes.support import HERE, assert_loads, calling, defining, diagnose, text_of

DROPOUT, OLD_ALGORITHM = "cudnnSetDropoutDescriptor", "cudnnGetConvolutionBackwardDataAlgorithm"
OPENER = "#include <dlfcn.h>\nvoid *run(void) {{ return {}; }}"


def cudnn(shop, major, *functions, folder="."):
    name = f"libcudnn.so.{major}"
    return shop.library(
        f"{folder}/{name}", defining("cudnnCreate", *functions), f"-Wl,-soname,{name}"
    )


def built_for_5(shop):
    five = cudnn(shop, 5, DROPOUT, OLD_ALGORITHM)
    path = shop.library("ext.so", calling(DROPOUT, OLD_ALGORITHM), five, *HERE)
    five.unlink()
    return path, five


def test_absent(shop):
    finding = diagnose(built_for_5(shop)[0], "cudnn-version")
    assert "needs cuDNN 5" in finding.message
    assert len(finding.symbols) == 2


def test_only_another_major_is_installed(shop):
    path, _ = built_for_5(shop)
    nine = cudnn(shop, 9, DROPOUT)
    finding = diagnose(path, "cudnn-version")
    assert "only cuDNN 9" in finding.message
    assert str(nine) in text_of(finding)
    assert not any(command.startswith("ln") for command in finding.fix.commands)


@pytest.mark.parametrize(
    ("major", "has", "words"),
    [
        (4, OLD_ALGORITHM, ("too old", "came in cuDNN 5")),
        (9, DROPOUT, ("too new", "went in cuDNN 8")),
    ],
)
def test_another_major_under_this_name(shop, major, has, words):
    path, five = built_for_5(shop)
    five.symlink_to(cudnn(shop, major, has))
    finding = diagnose(path, "cudnn-version")
    assert all(word in text_of(finding) for word in words)
    aimed_at = five.readlink()
    shop.run("bash", "-ec", finding.fix.commands[0])
    assert not five.is_symlink()
    assert five.with_name("libcudnn_so_5.orig").readlink() == aimed_at


def test_a_header_gives_the_exact_version(shop):
    path, five = built_for_5(shop)
    five.symlink_to(cudnn(shop, 8, DROPOUT, folder="cuda/lib64"))
    parts = {"MAJOR": 8, "MINOR": 2, "PATCHLEVEL": 4}
    shop.write(
        "cuda/include/cudnn_version.h",
        "".join(f"#define CUDNN_{k} {v}\n" for k, v in parts.items()),
    )
    assert "cuDNN 8.2.4" in diagnose(path, "cudnn-version").message


def test_a_false_link_that_loads_is_a_warning(shop):
    path, five = built_for_5(shop)
    five.symlink_to(cudnn(shop, 7, DROPOUT, OLD_ALGORITHM))
    assert diagnose(path, "cudnn-version").severity == "warning"


def test_too_old_within_its_major(shop):
    eight = cudnn(shop, 8)
    path = shop.library("ext.so", calling("cudnnCreate", "cudnnBackendExecute"), eight, *HERE)
    finding = diagnose(path, "cudnn-version")
    assert "newer cuDNN" in finding.message
    assert "nvidia-cudnn" in finding.fix.commands[0]


def test_the_right_cudnn_off_the_path_is_unreachable(shop):
    path, _ = built_for_5(shop)
    cudnn(shop, 5, DROPOUT, OLD_ALGORITHM, folder="cuda/lib64")
    diagnose(path, "library-unreachable")


@pytest.mark.parametrize(
    ("name", "cause"), [("libcudnn.so.6", "cudnn-version"), ("libcublas.so.7", "library-not-found")]
)
def test_opened_at_run_time(shop, name, cause):
    path = shop.library("ext.so", OPENER.format(f'dlopen("{name}", 2)'), *HERE)
    assert diagnose(path, cause).severity == "warning"
    shop.library(f"elsewhere/{name}", "")
    assert diagnose(path, "library-unreachable").severity == "warning"
    shop.library(name, "")
    assert_loads(path)


def test_one_of_several_spellings_is_enough(shop):
    attempts = 'dlopen("libcudnn_cnn.so.6.1.0", 2) ?: dlopen("libcudnn_cnn.so.6", 2)'
    shop.library("libcudnn_cnn.so.6", "")
    assert_loads(shop.library("ext.so", OPENER.format(attempts), *HERE))


def test_device_code(shop):
    shop.write(
        "k.cu", "__global__ void k(int *p) { *p = 1; }\nvoid run(int *p) { k<<<1, 1>>>(p); }"
    )
    build = ("nvcc", "-shared", "-Xcompiler", "-fPIC", "k.cu", "-o", "ext.so")
    shop.run(*build, "-gencode", "arch=compute_80,code=sm_80")
    path = shop.root / "ext.so"
    assert_loads(path, gpu="sm_86")
    finding = diagnose(path, "cuda-arch", gpu="sm_90")
    assert (finding.severity, finding.confidence) == ("warning", "proven")
    on_orin = diagnose(path, "cuda-arch", gpu="sm_87")
    assert on_orin.confidence == "likely"
    assert "CUDA 13.2" in text_of(on_orin)
    shop.run(*build, *finding.fix.compile_flags)
    assert_loads(path, gpu="9.0")


def test_a_gpu_that_is_no_architecture(shop):
    with pytest.raises(symcheck.InputError, match="not a GPU architecture"):
        symcheck.check(shop.library("ext.so"), gpu="hopper")
