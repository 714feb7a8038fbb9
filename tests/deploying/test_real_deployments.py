"""Real bundles, pins and frozen applications, and the GitHub action."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import symcheck
from tests.wheels.building import pack

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]
LAMBDA = {"platform": "manylinux_2_34_x86_64", "python_version": "3.12"}


def faults(report):
    return {finding.cause for finding in report.findings if finding.severity != "note"}


def uv(shop, *words):
    shop.run(sys.executable, "-m", "uv", "pip", "install", "-q", *words)


@pytest.mark.parametrize(
    ("platform", "version", "expected"),
    [
        ("x86_64-manylinux_2_28", "3.12", set()),
        ("x86_64-manylinux_2_28", "3.13", {"python-abi"}),
        ("aarch64-manylinux_2_28", "3.12", {"wrong-architecture"}),
        ("aarch64-apple-darwin", "3.12", {"wrong-architecture"}),
        ("x86_64-pc-windows-msvc", "3.12", {"wrong-architecture"}),
    ],
)
def test_a_layer_that_was_filled_for_some_machine(shop, platform, version, expected):
    options = ["--python-platform", platform, "--python-version", version, "--only-binary=:all:"]
    uv(shop, "--target", "layer/python", *options, "pydantic", "numpy", "requests", "lxml")
    shutil.make_archive("layer", "zip", "layer")
    for form in ("layer", "layer.zip"):
        report = symcheck.check(form, **LAMBDA)
        assert faults(report) >= expected and bool(faults(report)) == bool(expected), report


@pytest.mark.parametrize(
    ("pins", "modules"),
    [
        ("numpy==2.0.2 pandas==2.0.3", "pandas"),
        ("numpy==1.26.4 pandas==2.0.3", "pandas"),
        ("flask==2.0.3", "flask"),
        ("flask==2.0.3 werkzeug==2.0.3", "flask"),
        ("opencv-python-headless==4.8.1.78 numpy==2.1.3", "cv2"),
        ("fastapi sqlalchemy pillow scikit-learn", "fastapi, sqlalchemy, PIL, sklearn"),
    ],
)
def test_pins_agree_with_a_real_install(shop, pins, modules):
    env = shop.environment()
    report = symcheck.check(
        shop.write("requirements.txt", "\n".join(pins.split())), env.python, fetch=True
    )
    uv(shop, "--python", env.python, *pins.split())
    real = subprocess.run([env.python, "-c", f"import {modules}"], capture_output=True)
    assert bool(faults(report)) == bool(real.returncode), report


def test_a_real_frozen_application(shop):
    env = shop.environment()
    uv(shop, "--python", env.python, "pyinstaller", "numpy", "pillow")
    shop.run(env.python, "-m", "PyInstaller", shop.write("app.py", "import numpy, PIL.Image, ssl"))
    shop.run("dist/app/app")
    assert faults(symcheck.check("dist/app")) == set()
    for path in Path("dist/app").rglob("libtiff*"):
        path.unlink()
    assert subprocess.run("dist/app/app", capture_output=True).returncode
    assert "library-not-found" in faults(symcheck.check("dist/app"))


def test_actionlint_takes_the_action_and_the_recipe(shop):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH; conda-forge has it")
    (recipe,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/releases.md").read_text())
    builds = "".join(
        f"  {name}: {{runs-on: ubuntu-latest, steps: [run: 'true']}}\n"
        for name in ("linux", "windows", "macos")
    )
    shutil.copy(ROOT / "action.yml", shop.root)
    shop.run("git", "init", "-q")
    workflow = f"on: push\n{recipe.replace('you/symcheck@main', './')}{builds}"
    shop.write(".github/workflows/release.yml", workflow)
    shop.run("actionlint")
    shop.write(
        ".github/workflows/release.yml", workflow.replace("  path: dist\n  l", "  no: 1\n  l")
    )
    assert subprocess.run("actionlint", capture_output=True).returncode


@pytest.mark.parametrize(("source", "status"), [("import idna", 0), ("import idna, yaml", 1)])
def test_the_actions_script(shop, source, status):
    pack(shop, {"demo.py": source}, tags="py3-none-any", requires=["idna"])
    script = textwrap.dedent((ROOT / "action.yml").read_text().partition("run: |\n")[2])
    inputs = dict.fromkeys(("FETCH", "STRICT", "REQUIRE_VERDICT"), "true")
    inputs |= {"TARGET": "dist", "SINCE": "", "PYTHON": str(shop.environment().python)}
    variables = (
        os.environ | inputs | {"RUNNER_TEMP": str(shop.root), "GITHUB_ACTION_PATH": str(ROOT)}
    )
    done = subprocess.run(["bash", "-ec", script], env=variables, capture_output=True, text=True)
    assert (done.returncode, "::error" in done.stdout) == (status, bool(status)), done.stderr
