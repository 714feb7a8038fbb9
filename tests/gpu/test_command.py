"""`symcheck gpu` on small stand-ins for the frameworks."""

import json

import pytest

import symcheck
from tests.causes.support import paste, text_of
from tests.cli.running import run, run_json
from tests.gpu.oracle import mock_driver
from tests.toolchain import really_load

MACHINE = {"gpu": "sm_80", "driver": "580.65.06"}
CUBLAS = "libcublas.so.12"


def library(shop, path, *flags):
    return shop.library(str(path), "", f"-Wl,-soname,{path.name}", "-Wl,--no-as-needed", *flags)


def torch(shop, cuda="12.6", code="sm_80", release="2.7.0"):
    """An environment whose torch has one kernel, or has no CUDA."""
    env = shop.environment()
    version = release if cuda else f"{release}+cpu"
    files = [
        shop.write(env.site / "torch/__init__.py", ""),
        shop.write(env.site / "torch/version.py", f"__version__ = {version!r}\ncuda = {cuda!r}\n"),
    ]
    if cuda:
        source = shop.write("kernel.cu", "__global__ void one(int *p) { *p = 1; }")
        files.append(shop.write(env.site / "torch/lib/libtorch_cuda.so", ""))
        options = "-shared", "-Xcompiler=-fPIC", f"-gencode=arch=compute_80,code={code}"
        shop.run("nvcc", *options, source, "-o", files[-1])
    env.register("torch", version, files)
    return env


def onnxruntime(shop):
    """An environment whose CUDA provider needs cuBLAS, and the path of that provider."""
    env = shop.environment()
    needed = library(shop, shop.root / "build" / CUBLAS)
    provider = library(shop, env.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so", needed)
    needed.unlink()
    init = shop.write(env.site / "onnxruntime/__init__.py", "")
    about = ("License-Expression: MIT", "Provides-Extra: cuda")
    env.register("onnxruntime-gpu", "1.22.0", [init, provider], about=about)
    return env, provider


def faults(env, **options):
    found = symcheck.check_gpu(python=env.python, **MACHINE | options).findings
    return [finding for finding in found if finding.severity != "note"]


def fault(env, cause, **options):
    (finding,) = faults(env, **options)
    assert (finding.cause, finding.severity) == (cause, "error")
    return finding


def test_a_healthy_install_gets_a_table(shop):
    env = torch(shop)
    done = run("gpu", "--gpu=sm_86", "--driver=550.54.14", python=env.python)
    assert done.returncode == 0
    assert "torch: will use the GPU" in done.stdout
    assert "device code  sm_80" in done.stdout


def test_with_no_machine_described_it_says_what_was_not_checked(shop):
    (result,) = symcheck.check_gpu(python=torch(shop).python, gpu=()).results
    assert result.verdict == "unknown"
    assert any("architecture was not checked" in gap for gap in result.not_followed)


def test_a_cpu_build_is_replaced_though_its_version_would_satisfy_the_pin(shop):
    finding = fault(torch(shop, None), "cpu-only-build")
    assert "'torch==2.7.0,!=2.7.0+cpu'" in finding.fix.commands[0]


@pytest.mark.parametrize(
    ("cuda", "code", "driver", "wanted"),
    [
        ("12.6", "sm_80", "525.60.13", None),  # minor version compatibility
        ("12.6", "sm_80", "525", None),
        ("12.6", "sm_80", "520.61.05", "525.60.13"),
        ("13.0", "sm_80", "575.57.08", "580.65.06"),
        ("11.8", "sm_80", "580.65.06", None),
        ("12.6", "compute_80", "550.54.14", "560"),
        ("12.6", "compute_80", "560.28.03", None),
    ],
)
def test_the_driver_that_is_needed(shop, cuda, code, driver, wanted):
    env = torch(shop, cuda, code)
    if wanted:
        assert f"driver {wanted} or later" in fault(env, "gpu-driver", driver=driver).message
    else:
        assert not faults(env, driver=driver)


def test_a_stub_on_the_variable_wins_over_the_described_driver(shop, monkeypatch):
    env = torch(shop)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock_driver(shop.root / "stubs")))
    paste(fault(env, "gpu-driver").fix.commands, monkeypatch)
    assert not faults(env)


@pytest.mark.parametrize(("value", "hides"), [("", True), ("-1", True), ("0,-1", False)])
def test_hidden_devices(shop, monkeypatch, value, hides):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert ["hides every GPU" in one.message for one in faults(torch(shop))] == [True] * hides


@pytest.mark.parametrize(
    ("gpu", "driver", "wanted"),
    [
        ("sm_89", "580.65.06", "torch==2.13.0,"),
        ("sm_89", "550.54.14", "torch>=2.1,<2.11"),
        ("sm_61", "580.65.06", "torch>=2.1,<2.8"),
    ],
)
def test_the_cuda_build_is_one_that_the_machine_runs(shop, gpu, driver, wanted):
    finding = fault(torch(shop, None, release="2.13.0"), "cpu-only-build", gpu=gpu, driver=driver)
    assert wanted in finding.fix.commands[0]


def test_a_framework_that_lacks_a_requirement_is_not_said_to_use_the_gpu(shop):
    env = torch(shop)
    assert symcheck.check_gpu(python=env.python, **MACHINE).results[0].verdict == "loads"
    metadata = next(env.site.glob("torch-*/METADATA"))
    metadata.write_text(f"Requires-Dist: sympy\nRequires-Dist: triton\n{metadata.read_text()}")
    (result,) = symcheck.check_gpu(python=env.python, **MACHINE).results
    assert (result.verdict, "requires `sympy`;" in result.not_followed[0]) == ("unknown", True)


def test_a_stock_wheel_on_too_new_a_gpu_needs_another_build(shop):
    finding = fault(torch(shop), "cuda-arch", gpu="sm_120")
    assert "--upgrade torch" in finding.fix.commands[0]
    assert not finding.fix.compile_flags


@pytest.mark.parametrize(
    ("release", "cuda", "gpu", "wanted"),
    [
        ("2.8.0", "12.8", "sm_61", "torch>=2.1,<2.8"),
        ("2.11.0", "13.0", "sm_52", "torch>=2.1,<2.8"),
        ("2.11.0", "13.0", "sm_70", "torch>=2.1,<2.11"),
        ("2.8.0", "12.8", "sm_37", "torch<2.1"),
    ],
)
def test_a_stock_wheel_on_too_old_a_gpu(shop, release, cuda, gpu, wanted):
    finding = fault(torch(shop, cuda, release=release), "cuda-arch", gpu=gpu)
    assert f"'{wanted}'" in finding.fix.commands[0]


def test_the_other_build_is_one_that_the_driver_runs(shop):
    finding = fault(torch(shop), "cuda-arch", gpu="sm_120", driver="570.26")
    assert "<2.11" in finding.fix.commands[0]


@pytest.mark.parametrize(("version", "needs_curand"), [("2.13.1", True), ("2.14.1", False)])
def test_a_tensorflow_that_does_not_look_in_wheels(shop, version, needs_curand):
    env = shop.environment()
    folder = env.site / "tensorflow"
    facts = "build_info = {'cuda_version': '11.8', 'is_cuda_build': True}"
    files = [
        shop.write(folder / "__init__.py", ""),
        shop.write(folder / "python/platform/build_info.py", facts),
        library(shop, folder / "libtensorflow_framework.so.2"),
    ]
    env.register("tensorflow", version, files)
    (finding,) = (one for one in faults(env) if one.severity == "error")
    install, export = finding.fix.commands
    assert ("nvidia-curand-cu11" in install) == needs_curand
    assert "nvidia/cudnn/lib" in export


def test_an_absent_library_is_installed_through_the_extra(shop):
    env, provider = onnxruntime(shop)
    assert CUBLAS in really_load(provider).error
    finding = fault(env, "library-not-found")
    assert finding.libraries == (CUBLAS,)
    assert "onnxruntime-gpu[cuda]==1.22.0" in finding.fix.commands[0]


def test_a_wheel_off_the_search_path(shop, monkeypatch):
    env, provider = onnxruntime(shop)
    path = library(shop, env.site / "nvidia/cublas/lib" / CUBLAS)
    env.register("nvidia-cublas-cu12", "12.6.4.1", [path])
    paste(fault(env, "library-unreachable").fix.commands, monkeypatch)
    assert really_load(provider).verdict == "loads"
    (result,) = run_json("gpu", "--gpu=sm_80", python=env.python)["results"]
    assert (result["findings"], result["gpu"][CUBLAS]) == ([], str(path))


def test_a_cpu_build_over_the_gpu_one(shop):
    env, _ = onnxruntime(shop)
    module = library(shop, env.site / "onnxruntime/capi/onnxruntime_pybind11_state.so")
    env.register("onnxruntime", "1.20.1")
    record = f"{module.relative_to(env.site)},,{module.stat().st_size}\n"
    shop.write(env.site / "onnxruntime-1.20.1.dist-info/RECORD", record)
    assert "has overwritten onnxruntime-gpu" in fault(env, "package-conflict").message


def test_a_plugin_of_another_version_than_jaxlib(shop):
    env = shop.environment()
    env.register("jax", "0.6.1", [shop.write(env.site / "jax/__init__.py", "")])
    env.register("jaxlib", "0.6.1")
    fault(env, "cpu-only-build")
    env.register("jax-cuda12-plugin", "0.5.0")
    assert "takes only a plugin of its own version" in text_of(fault(env, "package-conflict"))


def test_programs_and_environments_get_warnings_only_where_there_is_a_gpu(shop, monkeypatch):
    python, script = torch(shop, None).python, shop.write("train.py", "import torch\n")

    def warnings(gpu):
        reports = (
            symcheck.check(script, python, gpu=gpu),
            symcheck.check_environment(python=python, gpu=gpu),
        )
        return [(one.cause, one.severity) for report in reports for one in report.findings]

    assert warnings("sm_89") == [("cpu-only-build", "warning")] * 2
    assert warnings(()) == []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert warnings("sm_89") == []


def test_run_warns_and_lists_what_the_program_did_without(shop):
    env, provider = onnxruntime(shop)
    names = [f"libabsent{number}.so" for number in range(9)]
    tries = "".join(f'dlopen("{name}", RTLD_NOW);' for name in names)
    source = f"#include <dlfcn.h>\n__attribute__((constructor)) void start() {{ {tries} }}"
    core = shop.library(str(provider.with_name("libcore.so")), source)
    script = shop.write("main.py", f"import ctypes; ctypes.CDLL('{core}')")
    run(
        "run",
        "--gpu=sm_80",
        "--format=json",
        "--output=out.json",
        "--",
        env.python,
        script,
        python=None,
    )
    (result,) = json.loads((shop.root / "out.json").read_text())["results"]
    assert result["did_without"] == names
    assert [(f["cause"], f["severity"]) for f in result["findings"]] == [
        ("library-not-found", "warning")
    ]


def test_explain_checks_the_environment_only_for_a_fault_that_fits(shop):
    python = torch(shop, None).python
    (checked,) = symcheck.explain("Torch not compiled with CUDA enabled", python=python).findings
    assert "2.7.0+cpu" in checked.message
    log = 'File "/x/site-packages/torch/cuda/__init__.py", line 1\nCUDA driver is a stub library'
    assert symcheck.explain(log, python=python).findings[0].cause == "gpu-driver"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("UserWarning: The NVIDIA driver on your system is too old (found 11040).", "gpu-driver"),
        ("CUDA driver version is insufficient for CUDA runtime version", "gpu-driver"),
        ("CUDA error: the provided PTX was compiled with an unsupported toolchain.", "gpu-driver"),
        ("failed call to cuInit: CUDA_ERROR_STUB_LIBRARY", "gpu-driver"),
        ("but a CUDA-enabled jaxlib is not installed. Falling back to cpu.", "cpu-only-build"),
        (
            "Specified provider 'CUDAExecutionProvider' is not in available provider names.",
            "cpu-only-build",
        ),
        ("AttributeError: /x/libbitsandbytes_cpu.so: undefined symbol: cadam32", "cpu-only-build"),
        ("InternalError: libdevice not found at ./libdevice.10.bc", "library-not-found"),
        ("OSError: CUDA_HOME environment variable is not set.", "library-not-found"),
    ],
)
def test_messages(log, cause):
    assert symcheck.explain(log, text_only=True).findings[0].cause == cause


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--driver=12.4"], "CUDA Version"),
        (["--driver=latest"], "not a driver version"),
        (["--driver="], "not a driver version"),
        (["keras"], "`gpu` knows"),
        (["pytorch"], "torch is not installed"),
        ([], "none of"),
    ],
)
def test_usage_errors(shop, arguments, words):
    done = run("gpu", *arguments, python=shop.environment().python)
    assert done.returncode == 2
    assert words in done.stderr
