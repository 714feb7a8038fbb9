"""The first fix is one that the file's owner can carry out, and that harms nothing."""

import base64
import hashlib
import json
import os
import shlex
import sys
from dataclasses import replace

import pytest

import symcheck
from symcheck import Finding, Result
from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.diagnosis.engine import with_plan
from symcheck.frameworks import nvidia
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from tests.causes.programs import package, works
from tests.causes.support import assert_loads, calling, defining, packaged, paste, text_of
from tests.causes.test_frameworks import torch_extension
from tests.toolchain import require
from tests.wheels.building import LINUX, SUFFIX, library, module, pack

needs_torch_2_3 = pytest.mark.skipif(
    sys.version_info >= (3, 13), reason="torch 2.3 has no build for this Python"
)


@pytest.fixture
def env(shop):
    made = shop.environment()
    shop.write(made.site / "pip/__init__.py", "")
    return made


def inside(shop, env, name):
    return f"{env.site.relative_to(shop.root)}/{name}"


def record(env, name, file, content):
    (next(env.site.glob(f"{name}-*.dist-info")) / file).write_text(content)


def every_fix(finding):
    return [finding.fix, *finding.fix.alternatives]


def commands_of(*findings):
    return [line for one in findings for fix in every_fix(one) for line in fix.commands]


def add_on(shop, env, name, version, torch, **options):
    if not (env.site / "torch").exists():
        torch_extension(shop, env, torch)
    path = shop.write(env.site / f"{name}/_C.so", (shop.root / "ext.so").read_bytes())
    env.register(name, version, [path], **options)
    return path


def first(path, env):
    return symcheck.check(path, env.python).findings[0]


def needing(shop, name, library, *flags):
    """A file that needs a library which is then nowhere."""
    gone = shop.library("gone/lib.so", defining("f"), f"-Wl,-soname,{library}")
    path = shop.library(name, calling("f"), gone, *flags)
    gone.unlink()
    return path


@pytest.mark.parametrize(
    ("name", "version", "wanted"),
    [
        ("torchvision", "0.24.0", "torchvision==0.21.0"),
        ("torchaudio", "2.9.0", "torchaudio==2.6.0"),
        ("xformers", "0.0.33.post1", "xformers==0.0.29.post3"),
        ("other", "3.0", "--only-binary=other 'other<3.0'"),
    ],
)
def test_the_add_on_moves_and_the_framework_is_pinned(shop, env, name, version, wanted):
    fix = first(add_on(shop, env, name, version, "2.6.0"), env).fix
    assert fix.commands == (f"{env.python} -m pip install {wanted} torch==2.6.0",)


@needs_torch_2_3
def test_an_add_on_with_no_release_says_so(shop, env):
    finding = first(add_on(shop, env, "torchtext", "0.18.0", "2.6.0"), env)
    assert "there is no release of torchtext for torch 2.6.0" in text_of(finding)
    assert commands_of(finding) == [f"{env.python} -m pip install torch==2.3.1"]


def test_flash_attn_is_installed_as_it_always_is(shop, env):
    _, command = first(add_on(shop, env, "flash-attn", "2.7.3", "2.6.0"), env).fix.commands
    assert {"--no-deps", "--no-build-isolation", "flash-attn>=2.7.3"} <= set(shlex.split(command))


@needs_torch_2_3
def test_add_ons_share_one_command_and_no_pins_contradict(shop, env):
    add_on(shop, env, "torchvision", "0.24.0", "2.6.0")
    add_on(shop, env, "torchaudio", "2.9.1", "2.6.0")
    add_on(shop, env, "torchtext", "0.18.0", "2.6.0")
    findings = symcheck.check_environment(env.python).findings
    assert set(commands_of(*findings)) == {
        f"{env.python} -m pip install torchaudio==2.6.0 torchvision==0.21.0 torch==2.6.0"
    }
    assert "an environment of its own, with `torch==2.3.1`" in findings[1].fix.summary


@needs_torch_2_3
def test_a_framework_that_has_to_move_takes_its_add_ons_along(shop, env):
    add_on(shop, env, "torchtext", "0.18.0", "2.6.0")
    add_on(shop, env, "torchvision", "0.18.1", "2.6.0")
    env.register("torchaudio", "2.6.0")
    findings = symcheck.check_environment(env.python).findings
    assert set(commands_of(*findings)) == {
        f"{env.python} -m pip install torch==2.3.1 torchaudio==2.3.1"
    }


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ("cu124", ["--torch-backend=cu124", "torchvision==0.21.0+cu124"]),
        ("cu127", ["torchvision==0.21.0+cu127"]),
        ("cpu.cxx11.abi", ["torchvision==0.21.0+cpu.cxx11.abi"]),
        ("git1234", ["torchvision==0.21.0"]),
    ],
)
def test_uv_gets_only_backends_that_it_knows(shop, env, variant, words):
    shop.write(env.root / "pyvenv.cfg", (env.root / "pyvenv.cfg").read_text() + "uv = 0.9\n")
    finding = first(add_on(shop, env, "torchvision", "0.24.0", f"2.6.0+{variant}"), env)
    assert shlex.split(finding.fix.commands[0])[5:-1] == words
    assert all(line.startswith("uv pip ") for line in commands_of(finding))


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_a_reinstall_reaches_the_index_of_a_variant(shop, env, tool):
    if tool == "uv":
        shop.write(env.root / "pyvenv.cfg", (env.root / "pyvenv.cfg").read_text() + "uv = 0.9\n")
    env.register("torchaudio", "2.6.0+cu124", [env.site / "torchaudio/lost.so"])
    (finding,) = symcheck.check_environment(env.python).findings
    assert ("--torch-backend=cu124" in finding.fix.commands[0]) == (tool == "uv")
    assert ("`--index-url` of your `+cu124` build" in finding.fix.summary) == (tool == "pip")


def test_an_externally_managed_python_gets_no_install_line(shop, env):
    shop.write("standard/EXTERNALLY-MANAGED", "")
    with open_session(Options(str(env.python))) as session:
        target = session.target
    interpreter = target.interpreter._replace(standard_library=str(shop.root / "standard"))
    in_venv = replace(target, interpreter=interpreter)
    bare = replace(in_venv, import_path=target.import_path._replace(settings={}))
    assert Installer.of(in_venv).install("numpy").command == f"{env.python} -m pip install numpy"
    installer = Installer.of(bare)
    fix = remedy(bare.platform, "do", installer.install("a"))
    finding = Finding("numpy-abi", "error", "likely", "m", fix=fix)
    (result,) = with_plan(bare, [Result("x.so", "fails", findings=(finding,))])
    assert result.findings[0].fix.commands == ()
    assert "put `a` in a virtual environment" in result.findings[0].fix.summary


def damaged(shop, env, **options):
    path = shop.write(env.site / "mesh/_m.so", b"\x7fELF")
    env.register("mesh", "1.0", [path], **options)
    return path


@pytest.mark.parametrize(
    ("recorded", "ending"),
    [
        ({"url": "file://HERE/my%20mesh-1.0.whl", "archive_info": {}}, ["HERE/my mesh-1.0.whl"]),
        ({"url": "file://HERE", "dir_info": {"editable": True}}, ["-e", "HERE"]),
        ({"url": "https://a.test/m.whl", "archive_info": {}}, ["mesh @ https://a.test/m.whl"]),
        (
            {"url": "ssh://a.test/$(m)", "vcs_info": {"vcs": "git", "commit_id": "12ab"}},
            ["mesh @ git+ssh://a.test/$(m)@12ab"],
        ),
    ],
)
def test_a_package_comes_again_from_where_it_came(shop, env, recorded, ending):
    path, here = damaged(shop, env), str(shop.root)
    shop.write("my mesh-1.0.whl", "")
    record(env, "mesh", "direct_url.json", json.dumps(recorded).replace("HERE", here))
    (command,) = commands_of(first(path, env))
    assert shlex.split(command)[6:] == [word.replace("HERE", here) for word in ending]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("direct_url.json", '{"url": "file:///gone/mesh-1.0.whl", "archive_info": {}}'),
        *(
            ("direct_url.json", text)
            for text in ("", "[1]", '{"url": 3}', '{"url": "--evil"}', "[" * 9999)
        ),
        ("direct_url.json", '{"url": "file:///a%00", "dir_info": {}}'),
        ("direct_url.json", '{"url": "file:///", "dir_info": 3}'),
        ("direct_url.json", '{"url": "https://a.test", "vcs_info": {"vcs": null}}'),
        ("INSTALLER", ""),
        ("WHEEL", "Tag: cp311-cp311-linux_x86_64\n"),
        ("METADATA", "Name: mesh\nClassifier: Private :: Do Not Upload\n"),
    ],
    ids=lambda text: text[:30],
)
def test_a_package_from_no_index_is_never_sent_to_one(shop, env, file, content):
    path = damaged(shop, env)
    stale = shop.library(
        inside(shop, env, "mesh/_c.cpython-38-x86_64-linux-gnu.so"), "int PyInit__c;"
    )
    record(env, "mesh", "RECORD", f"mesh/{path.name},,\nmesh/{stale.name},,\n")
    record(env, "mesh", file, content)
    findings = symcheck.check_environment(env.python).findings
    assert "from wherever you got" in first(path, env).fix.summary
    named = [line for line in commands_of(*findings) if "mesh" in line]
    assert [line for line in named if "<your-index-url>" not in line] == []
    assert bool(named) == (file == "WHEEL")  # pip has compiled it, and can do so again


def test_conda_gets_its_own_name_channel_and_program(shop, env):
    path = damaged(shop, env, installer="conda")
    record(env, "mesh", "direct_url.json", '{"url": "file:///feedstock", "dir_info": {}}')
    facts = {"files": [os.path.relpath(path, env.root)], "channel": "https://a.test/own/linux-64"}
    shop.write(env.root / "conda-meta/py-mesh-1.0.1-h0.json", json.dumps(facts))
    shop.write(env.root / "conda-meta/history", "# cmd: /opt/bin/micromamba create\n")
    assert commands_of(first(path, env)) == [
        f"micromamba install --prefix {env.root} --channel=https://a.test/own "
        "--force-reinstall py-mesh=1.0.1"
    ]


def test_a_file_that_differs_from_its_record_is_installed_again(shop, env):
    path = shop.library(inside(shop, env, "mesh/_m.so"), calling("nowhere"))
    env.register("mesh", "1.0")
    digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode()
    record(env, "mesh", "RECORD", f"mesh/_m.so,sha256={digest.rstrip('=')},1\n")
    assert first(path, env).fix.commands[0].endswith("install --upgrade mesh")
    path.write_bytes(path.read_bytes() + b"\0")
    assert first(path, env).fix.commands[0].endswith("--force-reinstall --no-deps mesh==1.0")


def test_a_patch_leaves_the_hard_linked_twin_alone(shop, env, monkeypatch):
    require("patchelf")
    path = package(shop, env, "mesh", "int omp_get_max_threads();", "omp_get_max_threads()")
    os.link(path, "twin")
    before, finding = path.read_bytes(), first(path, env)
    paste(finding.fix.commands, monkeypatch)
    assert works(env, "import mesh")
    assert (shop.root / "twin").read_bytes() == before
    assert finding.fix.alternatives[0].link_flags == ("-fopenmp",)


def test_an_installed_module_is_not_renamed(shop, env):
    path = shop.library(inside(shop, env, f"mesh/_m{SUFFIX}"), defining("PyInit_other"))
    env.register("mesh", "1.0", [path])
    finding = first(path, env)
    assert finding.cause == "module-init"
    assert commands_of(finding) == [f"{env.python} -m pip install --upgrade mesh"]


@pytest.mark.parametrize("place", ["lib/libdep.so.1.3", "moved/libdep.so.1"])
def test_a_dead_link_is_mended(shop, monkeypatch, place):
    library = shop.library(place, defining("f"), "-Wl,-soname,libdep.so.1")
    path = shop.library("ext.so", calling("f"), library, "-Wl,-rpath,$ORIGIN/lib")
    os.makedirs("lib", exist_ok=True)
    os.symlink("libdep.so.1.2", "lib/libdep.so.1")
    (finding,) = symcheck.check(path).findings
    assert finding.fix.summary == "correct the link"
    paste(finding.fix.commands, monkeypatch)
    assert_loads(path)


def test_opencv_without_a_desktop_goes_headless(shop, env, monkeypatch):
    packaged(monkeypatch, "libGL.so.99")
    path = needing(shop, inside(shop, env, "cv2/cv2.so"), "libGL.so.99")
    env.register("opencv-python", "4.11.0.86", [path])
    fix = first(path, env).fix
    pip = f"{env.python} -m pip"
    install = f"{pip} install --force-reinstall --no-deps opencv-python-headless==4.11.0.86"
    assert fix.commands == (f"{install} --dry-run && {pip} uninstall opencv-python && {install}",)
    assert fix.alternatives[0].commands[-1] == "apt-get install libgl99"


def test_one_binding_is_not_offered_anothers_qt(shop, env):
    name = "libQt6Absent.so.6"
    theirs = shop.library(
        inside(shop, env, f"PySide6/Qt/lib/{name}"), defining("f"), f"-Wl,-soname,{name}"
    )
    env.register("PySide6-Essentials", "6.9.0", [theirs])
    path = shop.library(
        inside(shop, env, "PyQt6/QtCore.so"), calling("f"), theirs, "-Wl,-rpath,$ORIGIN/Qt6/lib"
    )
    env.register("PyQt6", "6.9.0", [path], requires=["PyQt6-Qt6>=6.9"])
    finding = first(path, env)
    assert commands_of(finding) == [f"{env.python} -m pip install 'PyQt6-Qt6>=6.9'"]
    assert "PySide6" not in text_of(finding)


def test_a_projects_own_library_is_no_job_for_apt_file(shop, env, tmp_path_factory, monkeypatch):
    project = tmp_path_factory.mktemp("project")
    path = needing(shop, inside(shop, env, "mesh/_m.so"), "libcore.so.1")
    env.register("mesh", "1.0", [path])
    record(env, "mesh", "direct_url.json", json.dumps({"url": project.as_uri(), "dir_info": {}}))
    assert "apt-file" in commands_of(first(path, env))[0]
    (project / "CMakeLists.txt").write_text("add_library(core SHARED core.c)")
    assert "install it beside the file" in first(path, env).fix.summary
    shop.library(f"{project}/build/libcore.so.1", defining("f"))
    paste(first(path, env).fix.commands, monkeypatch)
    assert_loads(path, python=env.python)


@pytest.mark.parametrize(
    ("library", "cuda", "requirement"),
    [
        ("libcufft.so.10", None, "nvidia-cufft-cu11"),
        ("libcufft.so.11", 13, "nvidia-cufft-cu12"),
        ("libcufft.so.12", 12, "nvidia-cufft==12.*"),
        ("libcufft.so.10", 10, None),
        ("libcufft.so.10.0", None, None),
        ("libcurand.so.9.0", 12, None),
        ("libnccl.so.2", None, "nvidia-nccl-cu12"),
        ("libnccl.so.2", 13, "nvidia-nccl-cu13"),
        ("libnvToolsExt.so.1", 13, "nvidia-nvtx-cu12<12.9"),
        ("libnvjpeg2k.so.0", 13, "nvidia-nvjpeg2k-cu13"),
        ("libcupti.so.11.7", None, "nvidia-cuda-cupti-cu11==11.7.*"),
        ("libcupti.so.12", None, "nvidia-cuda-cupti-cu12"),
        ("libnvinfer.so.10", 12, "tensorrt-cu12-libs==10.*"),
        ("libnvinfer.so.7", 11, None),
    ],
)
def test_nvidias_wheel_for_a_library(library, cuda, requirement):
    wheel = nvidia.wheel_for(library, cuda)
    assert (wheel and wheel.requirement) == requirement


@pytest.mark.parametrize(
    ("library", "words", "command"),
    [
        ("libavcodec.so.60", "FFmpeg 6", "apt-get install libavcodec60"),
        ("libavutil.so.56", "FFmpeg 4", "apt-get install libavutil56"),
        ("libxcb-dri3.so.0", "Debian", "apt-get install libxcb-dri3-0"),
        ("libxcb-util.so.1", "Debian", "apt-get install libxcb-util1"),
    ],
)
def test_the_systems_package_for_a_library(library, words, command):
    log = f"ImportError: {library}: cannot open shared object file: No such file or directory"
    fix = symcheck.explain(log, text_only=True).findings[0].fix
    assert words in fix.summary
    assert fix.commands == (command,)


def test_xformers_own_warning():
    log = """WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions. xFormers was built for:
    PyTorch 2.1.0+cu121 with CUDA 1201 (you have 2.2.0+cu121)
    Python  3.10.13 (you have 3.10.12)"""
    report = symcheck.explain(log, text_only=True)
    assert "Python 3.10.12, torch 2.2.0+cu121" in str(report)
    assert "but 2.2.0+cu121 is installed" in report.findings[0].message
    assert report.findings[0].fix.commands == (
        "python -m pip install xformers==0.0.24 torch==2.2.0",
    )


def test_an_upgrade_holds_the_framework(shop, env):
    path = shop.library(inside(shop, env, "mesh/_m.so"), calling("nowhere"))
    env.register("mesh", "1.0", [path], requires=["torch"])
    env.register("torch", "2.6.0")
    assert first(path, env).fix.commands[0].endswith("install --upgrade mesh torch==2.6.0")


def test_no_fix_for_a_wheel_names_the_environment(shop, env):
    inner = library(shop, "libinner.so")
    members = {
        "demo/lib/libinner.so": inner,
        f"demo/b{SUFFIX}": module(shop, "a.so", inner, uses=["helper"]),
    }
    findings = symcheck.check(wheel := pack(shop, members, tags=LINUX), env.python).findings
    assert {"module-init", "library-unreachable"} <= {finding.cause for finding in findings}
    (patch,) = commands_of(*(finding for finding in findings if finding.severity == "error"))
    assert patch == f"symcheck repair {wheel} --in-place"


def test_an_add_on_is_replaced_before_its_other_faults_are_seen_to(shop, env):
    add_on(shop, env, "torchaudio", "2.9.0", "2.6.0")
    needing(shop, inside(shop, env, "torchaudio/_sox.so"), "libabsent.so.3")
    record(env, "torchaudio", "RECORD", "torchaudio/_C.so,,\ntorchaudio/_sox.so,,\n")
    skew, absent = symcheck.check_environment(env.python).findings
    assert (absent.cause, absent.fix.commands) == ("library-not-found", skew.fix.commands)


def test_a_deleted_module_is_installed_again(shop, env):
    package(shop, env, "mesh", "", init="").unlink()
    again = (f"{env.python} -m pip install --force-reinstall --no-deps mesh==1.0",)
    (asked,) = symcheck.check("mesh._m", env.python).findings
    (noticed,) = symcheck.check_environment(env.python).findings
    assert (asked.cause, asked.severity, asked.fix.commands) == ("module-not-found", "error", again)
    assert (noticed.severity, noticed.fix.commands) == ("error", again)


def test_a_module_whose_library_was_deleted_is_no_optional_plugin(shop, env):
    path = needing(shop, inside(shop, env, f"mesh/_extra{SUFFIX}"), "libcodec.so.8")
    package(shop, env, "mesh", "", files=[path])
    env.register("codec", "3.0", [env.site / "codec/libcodec.so.8"])
    (finding,) = symcheck.check_environment(env.python).findings
    assert finding.severity == "error"
    assert finding.fix.commands[0].endswith("--force-reinstall --no-deps codec==3.0")


def from_project(shop, env, backend=None):
    """A broken module, installed from a folder that is still there."""
    path = shop.library(inside(shop, env, f"mesh/_m{SUFFIX}"), defining("PyInit_other"))
    env.register("mesh", "1.0", [path])
    settings = f'[build-system]\nbuild-backend = "{backend}"\n' if backend else ""
    project = shop.write("project/pyproject.toml", settings).parent
    record(env, "mesh", "direct_url.json", json.dumps({"url": project.as_uri(), "dir_info": {}}))
    return path


@pytest.mark.parametrize(
    ("backend", "present", "wanted"),
    [
        (None, {}, ["setuptools"]),
        ("setuptools.build_meta", {"setuptools": "65.5.0"}, ["wheel"]),
        ("setuptools.build_meta", {"setuptools": "65.5.0", "wheel": "0.45"}, []),
        ("setuptools.build_meta", {"setuptools": "70.1.0"}, []),
        ("mesonpy", {"setuptools": "80.0"}, ["meson-python"]),
        ("scikit_build_core.build", {}, ["scikit-build-core"]),
        ("scikit_build_core.build", {"scikit-build-core": "0.11"}, []),
        ("our_own_backend", {}, []),
    ],
)
def test_a_rebuild_first_installs_the_backend_that_it_lacks(shop, env, backend, present, wanted):
    path = from_project(shop, env, backend)
    for name, version in present.items():
        env.register(name, version)
    *tools, rebuild = first(path, env).fix.commands
    assert tools == [f"{env.python} -m pip install {name}" for name in wanted]
    assert rebuild.endswith(f"--no-build-isolation {shop.root}/project")


def test_a_rebuild_removes_what_setuptools_would_use_again(shop, env, monkeypatch):
    path = from_project(shop, env)
    env.register("setuptools", "80.0")
    for folder in ("temp.linux-x86_64", "lib.linux-x86_64", "mine"):
        shop.write(f"project/build/{folder}/file", "")
    paste(first(path, env).fix.commands[:-1], monkeypatch)
    assert os.listdir("project/build") == ["mine"]


def test_a_wheel_from_find_links_gets_a_patch_before_flags(shop, env):
    path = package(shop, env, "mesh", "int omp_get_max_threads();", "omp_get_max_threads()")
    record(env, "mesh", "WHEEL", "Tag: cp311-cp311-linux_x86_64\n")
    fix = first(path, env).fix
    assert " && patchelf " in fix.commands[0]
    assert fix.alternatives[0].link_flags == ("-fopenmp",)


def test_a_wheels_fix_does_not_depend_on_its_installed_copy(shop, env):
    name = f"demo/_m{SUFFIX}"
    built = module(shop, name, uses=["omp_get_max_threads"])
    wheel = pack(shop, {name: built}, tags=LINUX)
    before = [finding.fix for finding in symcheck.check(wheel, env.python).findings]
    env.register("demo", "0.9", [shop.write(env.site / name, built.read_bytes())])
    assert [finding.fix for finding in symcheck.check(wheel, env.python).findings] == before
    assert ("-fopenmp",) in [fix.link_flags for fix in before]
