"""symcheck beside its peers: python -m tests.bench [ROW...]. Prints a Markdown table."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

from tests.bench.builds import builds
from tests.bench.images import images
from tests.bench.releases import releases
from tests.bench.systems import systems, twins
from tests.bench.timing import Command, run_once, side_by_side
from tests.gpu.oracle import FRAMEWORKS, QUESTIONS, mock_driver
from tests.mutants.packages import PACKAGES, Environment
from tests.mutants.skew import PAIRS
from tests.real.installs import download_wheel, install

BIN = Path(sys.executable).parent
SAMPLES = Path(__file__).parents[2] / "samples"
WHEELS = (
    "scipy==1.17.1",
    "pyarrow==27.0.0",
    "opencv-python-headless==5.1.*",
    "tensorflow-cpu==2.22.0",
)
WAND = Environment("wand", "wand.image", ["wand"])  # it looks for many names of ImageMagick
INFLATE = """
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    for member in wheel.infolist():
        with wheel.open(member) as stream:
            while stream.read(1 << 20): pass
"""
LDD_EACH = 'find "$0" -type f \\( -name "*.so" -o -name "*.so.*" \\) -exec ldd -r {} \\;'


def symcheck(*arguments, python=sys.executable, status=0):
    return Command([BIN / "symcheck", *arguments, "--python", python, "--no-cache"], status)


def again(command):
    """With the cache, which the run that warms the disk fills."""
    return command._replace(argv=[word for word in command.argv if word != "--no-cache"])


def after_change(command, path):
    """With the cache, once the file has gained a line. A library takes no notice of one."""

    def change():
        with open(path, "a") as file:
            file.write("edited = True\n")
        time.sleep(0.05)  # the cache trusts no file that has only just changed

    return again(command)._replace(before=change)


def first_time(command):
    """With an empty cache, which it fills."""
    empty = partial(shutil.rmtree, Path(os.environ["XDG_CACHE_HOME"], "symcheck"), True)
    return again(command)._replace(before=empty)


def library(path, source):
    path.parent.mkdir(exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-w", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def bare_python(work):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", work / "env"], check=True)
    return work / "env/bin/python"


def small_check(work):
    source = "void *PyModule_Create2(); void *PyInit_ext() { return PyModule_Create2(); }"
    return symcheck(library(work / "small/ext.so", source), python=bare_python(work))


def small(work):
    check = small_check(work)
    peers = {"`python -c pass`": Command([bare_python(work), "-c", "pass"])}
    yield "a small extension", check, peers, 30
    yield "the same, again", again(check), peers, 30


def faults(work):
    """The environment has some hundred libraries, and the system has more."""

    def folder(name, function):
        for n in range(100):
            source = f"int {function}(); int PyInit_m{n}() {{ return {function}(); }}"
            library(work / name / f"m{n}.so", source)
        return work / name

    good, bad = folder("good", "getpid"), folder("bad", "frobnicate_all")
    for name, python in (("bare", bare_python(work)), ("healthy", install("healthy"))):
        peers = {"100 good ones": symcheck(good, python=python)}
        yield (
            f"100 files that lack one function: {name}",
            symcheck(bad, python=python, status=1),
            peers,
            5,
        )


def tensorflow(work):
    python = install("tf-2.22")
    build = [sys.executable, SAMPLES / "build.py", "roi_pooling", "--python", python, "--out", work]
    subprocess.run(build, check=True)
    for way, status in (("good", 0), ("wrong-abi", 1), ("both", 1)):
        path = work / way / "roi_pooling.so"
        load = Command(
            [python, "-c", f"import tensorflow as tf; tf.load_op_library('{path}')"], status
        )
        ours = symcheck(path, python=python, status=status)
        yield f"op on TensorFlow 2.22: {way}", ours, {"import and load": load}, 5
        peers = {"a small extension": small_check(work)}
        yield "the same, after a rebuild", after_change(ours, path), peers, 9


def torch(work):
    python = install("torch-2.7")
    peers = {"`import torch`": Command([python, "-c", "import torch"])}
    for version, status in (("0.22.0", 0), ("0.21.0", 1)):
        with zipfile.ZipFile(
            download_wheel(f"torchvision=={version}", "--python-version=3.11")
        ) as wheel:
            wheel.extractall(work / version)
        ours = symcheck(work / version / "torchvision/_C.so", python=python, status=status)
        yield f"torchvision {version} on CUDA torch 2.7", ours, peers, 5
    yield "the last, again", again(ours), {"a small extension": small_check(work)}, 15


def programs(work):
    science = "import pandas, scipy.stats, sklearn.ensemble"
    for name, line in (
        ("tf-2.22", "import tensorflow"),
        ("torch-cpu", "import torch"),
        ("torch-2.7", "import torch"),
        ("healthy", science),
    ):
        python, script = install(name), work / "main.py"
        script.write_text(f"{line}\n")
        peers = {"running it": Command([python, script])}
        ours = symcheck(script, python=python)
        yield f"`{line}` in {name}", first_time(ours), peers, 3
        yield "the same, after an edit", after_change(ours, script), peers, 3
    script.write_text(f"{science}\nsum(n * n for n in range(40_000_000))\n")
    traced = Command([BIN / "symcheck", "run", "--", python, script])
    yield "`run` on that and a loop", traced, peers, 9


def packages(work):
    """The slowest of the healthy packages of the `mutants` session, beside the median one."""
    ones = (one.install() for one in (*PACKAGES.values(), WAND))
    checks = {
        one.name: symcheck(one.folder / "main.py", python=one.python, status=None) for one in ones
    }
    seconds = {name: run_once(check).seconds for name, check in checks.items()}
    ranked = sorted(seconds, key=seconds.get)
    middle = ranked[len(ranked) // 2]
    slow = [name for name in ranked if seconds[name] > 4 * seconds[middle]]
    for name in dict.fromkeys((WAND.name, *slow)):
        yield f"package: {name}", checks[name], {f"the median one, {middle}": checks[middle]}, 3


def gpu(work):
    os.environ["LD_LIBRARY_PATH"] = str(mock_driver(work / "driver"))
    for name, framework in FRAMEWORKS.items():
        python = install(name)
        peers = {"importing and asking it": Command([python, "-c", QUESTIONS[framework]])}
        ours = symcheck("gpu", framework, "--gpu=sm_89", "--driver=580.65.06", python=python)
        yield f"`gpu` in {name}", ours, peers, 5
    del os.environ["LD_LIBRARY_PATH"]


def fetch(work):
    pair = next(one for one in PAIRS if one.name == "flask==2.0.3-on-werkzeug==3.1.3").install()
    plain = symcheck(pair.folder / "main.py", python=pair.python)._replace(status=1)
    fetching = plain._replace(argv=[*plain.argv, "--fetch"])
    yield "`--fetch` for Flask on too new a Werkzeug, again", fetching, {"without it": plain}, 9


def environments(work):
    for name in ("healthy", "tf-2.22"):
        python = install(name)
        peers = {"`ldd -r` on each file": Command(["sh", "-c", LDD_EACH, python.parents[1]], None)}
        yield f"environment: {name}", symcheck("env", python=python), peers, 3
        yield "the same, again", again(symcheck("env", python=python)), peers, 3


def wheels(work):
    for requirement in WHEELS:
        wheel = download_wheel(requirement, "--python-version=3.11")
        peers = {
            "`auditwheel show`": Command([BIN / "auditwheel", "show", wheel], None),
            "inflating it": Command([sys.executable, "-c", INFLATE, wheel]),
        }
        yield f"wheel: {' '.join(wheel.name.split('-')[:2])}", symcheck(wheel), peers, 1


def scaling(work):
    def files(count):
        one = library(work / "one.so", "int getpid(); int run() { return getpid(); }")
        (work / f"files{count}").mkdir()
        for number in range(count):
            shutil.copy(one, work / f"files{count}/m{number}.so")
        return symcheck(work / f"files{count}")

    def symbols(count, *, missing=False):
        folder, names = (
            work / f"symbols{count}{missing}",
            [f"_ZN3lib7f{n:06}Ev" for n in range(count)],
        )
        provider = library(folder / "libf.so", "".join(f"int {n};" for n in names[:: 1 + missing]))
        source = (
            "".join(f"extern int {n};" for n in names) + f"int *all[] = {{&{',&'.join(names)}}};"
        )
        command = [
            "gcc",
            "-shared",
            "-fPIC",
            "-x",
            "c",
            "-",
            "-x",
            "none",
            provider,
            "-o",
            folder / "ext.so",
        ]
        subprocess.run(command, input=source, text=True, check=True)
        return symcheck(folder / "ext.so", status=int(missing))

    def lines(count):
        functions = (f"def f{n}(x):\n" + "    x = x + 1\n" * 9 for n in range(count // 10))
        (work / f"lines{count}.py").write_text("".join(functions))
        return symcheck(work / f"lines{count}.py")

    yield "30,000 lines", lines(30_000), {"3,000 lines": lines(3000)}, 5
    yield "3,000 files", files(3000), {"300 files": files(300)}, 3
    yield "100,000 symbols", symbols(100_000), {"10,000 symbols": symbols(10_000)}, 3
    many, few = symbols(20_000, missing=True), symbols(2000, missing=True)
    yield "10,000 missing symbols", many, {"1,000 missing symbols": few}, 3


def logs(work):
    path = work / "train.log"
    with open(path, "w") as log:
        for step in range(1_500_000):
            log.write(f"epoch {step // 999} step {step}: loss {1 / (step + 1):.20f}, 4.2 it/s\n")
        log.write(
            "ImportError: libGL.so.1: cannot open shared object file: No such file or directory\n"
        )
    peers = {"`grep -ciE`": Command(["grep", "-ciE", "undefined symbol|cannot open shared", path])}
    yield (
        f"a log of {path.stat().st_size / 1e6:.0f} MB",
        Command([BIN / "symcheck", "explain", path], 1),
        peers,
        3,
    )


def main(wanted):
    print("| Work | symcheck | Peak | Beside | Its time | Its peak | Its time / ours |")
    print("|---|--:|--:|---|--:|--:|--:|")
    jobs = (programs, packages, gpu, fetch, builds, environments, wheels, releases, images)
    for rows in (small, tensorflow, torch, faults, *jobs, twins, systems, scaling, logs):
        if wanted and rows.__name__ not in wanted:
            continue
        with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as cache:
            os.environ["XDG_CACHE_HOME"] = cache
            for title, command, peers, runs in rows(Path(work)):
                ours, *theirs = side_by_side([command, *peers.values()], runs)
                for name, peer in zip(peers, theirs, strict=True):
                    cells = (
                        title,
                        *_cells(ours),
                        name,
                        *_cells(peer),
                        f"{peer.seconds / ours.seconds:.3g}",
                    )
                    print(f"| {' | '.join(cells)} |", flush=True)


def _cells(timing):
    return f"{timing.seconds:.3g} s", f"{timing.megabytes:.0f} MB"


main(sys.argv[1:])
