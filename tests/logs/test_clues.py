import pytest

from symcheck.logs.clues import MAX_PACKAGES, MAX_VALUES
from symcheck.logs.model import Compiler, Package
from symcheck.logs.reading import read_log


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Package Version\n------ ---\nFlash_Attn    2.5.8", ("flash-attn", "2.5.8", True)),
        ("torch==2.6.0+cu124", ("torch", "2.6.0+cu124", True)),
        ("[pip3] numpy==1.26.4", ("numpy", "1.26.4", True)),
        ("mkl   2024.1.0   ha957f24_693   conda-forge", ("mkl", "2024.1.0", True, "ha957f24_693")),
        ("Name: audio\nVersion: 0.3.1", ("audio", "0.3.1", True)),
        (">>> torch.__version__\n'2.1.0a0+git12'", ("torch", "2.1.0a0+git12", True)),
        (">>> print(tf.__version__)\n1.14.0", ("tensorflow", "1.14.0", True)),
        ("PyTorch version: 2.3.1", ("torch", "2.3.1", True)),
        ("Successfully installed my-audio-0.3.1", ("my-audio", "0.3.1", True)),
        ("pip install audio==0.3", ("audio", "0.3", False)),
        ("on Ubuntu 18.04 with tensorflow1.12.", ("tensorflow", "1.12", False)),
        ("- TensorFlow version (use command below): v2.4.1", ("tensorflow", "2.4.1", False)),
        ("**PyTorch Version**: 1.9", ("torch", "1.9", False)),
        ("my_op-1.0-cp39-cp39-linux_x86_64.whl", ("my-op", "1.0", False)),
    ],
)
def test_package(text, expected):
    assert read_log(text).clues.packages == (Package(*expected),)


@pytest.mark.parametrize(
    "text",
    ["loss    0.25", "needs torch>=2.1", "compiled using NumPy 1.x", "cuda 11.8", "step 1.5"],
)
def test_not_a_package(text):
    assert read_log(text).clues.packages == ()


def test_an_installed_version_beats_prose():
    assert read_log("torch 2.1 worked\ntorch     2.2.0").clues.version_of("torch") == "2.2.0"


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("Python 3.8 was fine. /e/lib/python3.11/os.py, Python 3.11.4", "python_version", "3.11.4"),
        ("a.cpython-310-x86_64-linux-gnu.so", "python_version", "3.10"),
        ("/h/.pyenv/versions/3.6.15/lib/python3.6/os.py", "python_version", "3.6.15"),
        ("/opt/conda/lib/a.py", "layouts", ("conda",)),
        ("/h/.local/share/uv/python/x /p/.venv/lib", "layouts", ("uv", "venv")),
        ("/opt/conda/x\n/usr/lib/python3/a.so: file too short", "layouts", ("system", "conda")),
        ("get https://h/a-1.0%2Bcpu-py3-none-any.whl.", "wheels", ("a-1.0+cpu-py3-none-any.whl",)),
        ("tar xf d/cudnn-8.0-linux-x64-v6.0.tgz", "archives", ("cudnn-8.0-linux-x64-v6.0.tgz",)),
        ("g++ (Debian 12.2.0-14) 12.2.0", "compilers", (Compiler("gcc", "12.2.0"),)),
        ("Python 3.9.1\n[GCC 7.3.0] on linux", "compilers", ()),
        (
            "export LD_LIBRARY_PATH=/a:$HOME/b:$LD_LIBRARY_PATH",
            "ld_library_path",
            ("/a", "$HOME/b"),
        ),
        ("$ echo $LD_LIBRARY_PATH\n/a:/b", "ld_library_path", ("/a", "/b")),
        ("no libx.so. LD_LIBRARY_PATH: \nnext", "ld_library_path", ()),
        ("check LD_LIBRARY_PATH: it matters", "ld_library_path", None),
        ("CUDA used to build PyTorch: 12.1\ntorch 2.0+cu118", "cuda_versions", ("12.1", "11.8")),
        ("| Driver Version: 550.54   CUDA Version: 12.4   |", "cuda_versions", ()),
        ("with cuDNN v7.6.5", "cudnn_versions", ("7.6.5",)),
        ("name: A, compute capability: 8.6", "gpu_architectures", ("sm_86",)),
        ("supports CUDA capabilities sm_50 sm_60", "gpu_architectures", ()),
        ("Libc version: glibc-2.31", "glibc_version", "2.31"),
        (">>> torch._C._GLIBCXX_USE_CXX11_ABI\nFalse", "cxx11_abi", False),
    ],
)
def test_fact(text, field, expected):
    assert getattr(read_log(text).clues, field) == expected


LINK = "g++ -shared -o op.so op.cc k.cu.o -I $INC -D WITH_GPU"
NVCC = "/usr/local/cuda/bin/nvcc -c k.cu -x cu -Xcompiler '-fPIC -O2' ${FLAGS[@]} -DN=\\\"a\\\""
SUBSHELL = "c++ a.cc $(python -c 'import a; print(a.flags())') `python3-config --includes` -O2"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"$ {LINK}\nop.cc: In function", [LINK]),
        (LINK.replace(" k.cu.o", " \\\n    k.cu.o"), [LINK]),
        (LINK.replace(" k.cu.o", " \\ k.cu.o"), [LINK]),
        (f"I ran `{LINK}` and `ls`", [LINK]),
        (f"With g++ 9: {LINK} and it fails.", [LINK]),
        (f"[1/2] {NVCC} {LINK} 2>&1", [NVCC, LINK]),
        (f"{SUBSHELL} && {LINK}; {LINK}", [SUBSHELL, LINK]),
        ("gcc --version; gcc is old; error: command 'gcc' failed", []),
    ],
)
def test_commands(text, expected):
    assert list(read_log(text).clues.compiler_commands) == expected


def test_collections_are_bounded():
    clues = read_log("".join(f"p{n}==1.0\ncc -c f{n}.c\n" for n in range(1200))).clues
    assert len(clues.packages) == MAX_PACKAGES
    assert len(clues.compiler_commands) == MAX_VALUES


CHAINED = """\
$ python3 -u -X dev tools/fit.py --out a.py
Traceback (most recent call last):
  File "/env/lib/python3.11/site-packages/inner/core.py", line 2, in <module>
    from . import _core
ImportError: no

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/my work/train.py", line 1, in <module>
    import helpers, plot.axes as axes
  File "/my work/helpers.py", line 3, in <module>
    from audio.io import read
  File "/env/lib/python3.11/site-packages/audio/__init__.py", line 1, in <module>
    x = load()
  File "/env/lib/python3.11/site-packages/single.py", line 1, in load
ImportError: no
import of anything in prose
"""


def test_scripts_and_packages_come_outermost_first():
    clues = read_log(CHAINED).clues
    assert clues.scripts[:2] == ("/my work/train.py", "tools/fit.py")
    assert clues.packages_imported == ("helpers", "plot", "audio", "single", "inner")


def test_a_notebook_shows_packages_and_no_script():
    clues = read_log(
        "Cell In[1], line 1\n----> 1 import audio\n\nFile ~/site-packages/b/c.py:4"
    ).clues
    assert (clues.scripts, clues.packages_imported) == ((), ("audio", "b"))


@pytest.mark.parametrize(
    "text",
    [
        "python -m pip install a.py",
        'Traceback (most recent call last):\n  File "<string>", line 1\n  File "a.py", line 1',
        'Traceback (most recent call last):\n  File "/usr/lib/python3.8/runpy.py", line 194',
    ],
)
def test_what_is_no_script(text):
    assert read_log(text).clues.scripts == ()
