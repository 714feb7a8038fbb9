"""The README's examples, with symcheck installed as a user would, away from this checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import symcheck
from tests.deploying.images import layer, saved
from tests.deploying.test_images import python_root
from tests.real.support import python_of
from tests.test_docs import ROOT, blocks
from tests.toolchain import Workshop, require
from tests.wheels.building import pack

pytestmark = pytest.mark.real

# Each example's status, and something that it says.
EXPECTED = {
    "symcheck train.py": (1, "error[missing-link]"),
    "symcheck roi_pooling.so": (1, "-l:libtensorflow_framework.so.2"),
    "symcheck op.so --python ~/envs/tf": (1, "error[missing-link]"),
    "symcheck run -- python train.py": (1, "error[missing-link]"),
    "python train.py 2>&1 | symcheck explain": (1, "error[missing-link]"),
    "symcheck train.py --fetch": (1, "error[missing-link]"),
    "symcheck env": (0, "no faults"),
    "symcheck gpu": (1, "error[cpu-only-build]"),
    "symcheck build --fix -- sh make.sh": (0, "op.so: loads"),
    "symcheck fix -- g++ -shared op.cc -o op.so": (0, "libtensorflow_framework"),
    "symcheck flags tensorflow": (0, "tensorflow/include"),
    "symcheck dist --strict --require-verdict": (0, "loads"),
    "symcheck dist --strict --since old-wheels": (1, "[regression]"),
    "symcheck main.py --sysroot image.tar": (1, "error[library-unreachable]"),
    "symcheck requirements.txt --fetch --platform win_amd64": (0, "no faults"),
    "symcheck layer.zip --platform manylinux_2_34_x86_64": (0, "no faults"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An op that was built without TensorFlow's library, and two releases of another package."""
    shop, python = Workshop(tmp_path_factory.mktemp("project")), python_of("tf-2.22")
    shutil.copy(ROOT / "samples/roi_pooling/roi_pooling_op.cc", shop.root / "op.cc")
    flags = shlex.join(symcheck.flags("tensorflow", python).compile_flags)
    shop.write("make.sh", f"g++ -shared -fPIC -w {flags} op.cc -o op.so\n")
    shop.run("sh", "make.sh")
    shutil.copy(shop.root / "op.so", shop.root / "roi_pooling.so")
    shop.write("train.py", "import tensorflow as tf\ntf.load_op_library('./op.so')\n")
    modules = {
        f"demo/{name}.abi3.so": shop.library(f"{name}.so", f"void PyInit_{name}() {{}}")
        for name in "ab"
    }
    tags = "cp311-abi3-manylinux_2_34_x86_64"
    pack(shop, modules, tags=tags)
    (shop.root / "dist").rename(shop.root / "old-wheels")
    pack(shop, dict(list(modules.items())[:1]), version="1.1", tags=tags)
    shutil.copy(next(shop.root.glob("dist/*.whl")), shop.root / "layer.zip")
    shop.write("requirements.txt", "markupsafe==3.0.3\n")
    shop.write("image.tar", layer(saved([layer(python_root(shop))], WorkingDir="/app")))
    (shop.root / "envs").mkdir()
    (shop.root / "envs/tf").symlink_to(Path(python).parents[1])
    return shop.root


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_examples(shop, project, source):
    own = shop.environment("own")
    pip = (sys.executable, "-m", "pip")
    if source == "wheel":
        shop.run(*pip, "wheel", "--no-deps", "--wheel-dir", "built", ROOT)
        (requirement,) = shop.root.glob("built/*.whl")
    else:
        require("git")
        requirement = f"git+{ROOT.as_uri()}"
    shop.run(*pip, "--python", own.python, "install", requirement)
    home = shutil.copytree(project, shop.root / "home", symlinks=True)
    active = Path(python_of("tf-2.22")).parents[1]
    path = f"{active}/bin:{own.root}/bin:{os.environ['PATH']}"
    variables = os.environ | {"HOME": str(home), "VIRTUAL_ENV": str(active), "PATH": path}
    assert shutil.which("symcheck", path=path) == f"{own.root}/bin/symcheck"

    text = "".join(blocks((ROOT / "README.md").read_text(), "sh"))
    lines = (re.sub(r" *#.*", "", line) for line in text.splitlines())
    assert {line for line in lines if "symcheck " in line} == set(EXPECTED)
    for line, (status, words) in EXPECTED.items():
        done = subprocess.run(
            line, shell=True, cwd=home, env=variables, capture_output=True, text=True
        )
        assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done
