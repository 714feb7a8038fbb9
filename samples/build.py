"""Builds the samples, right and in each wrong way.

python samples/build.py miniature               needs only g++
python samples/build.py roi_pooling --python P  needs TensorFlow in the environment P
"""

import argparse
import subprocess
from pathlib import Path

import symcheck

HERE = Path(__file__).resolve().parent
OLD_ABI, NEW_ABI = "-D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_USE_CXX11_ABI=1"


def gxx(output: Path, *arguments: str | Path) -> Path:
    output.parent.mkdir(parents=True, exist_ok=True)
    # --as-needed is the default on Debian and Ubuntu, and makes the order of -l matter.
    subprocess.run(["g++", "-fPIC", "-w", "-Wl,--as-needed", *arguments, "-o", output], check=True)
    return output


def link_each_way(out: Path, name: str, right: Path, wrong: Path, libraries: list[str]) -> None:
    """`right` and `wrong` are the op's object in the framework's string ABI and in the other."""
    ways: dict[str, list[str | Path]] = {
        "good": [right, *libraries],
        "no-link": [right],
        "link-first": [*libraries, right],
        "wrong-abi": [wrong, *libraries],
        "both": [wrong],
    }
    for way, arguments in ways.items():
        gxx(out / way / name, "-shared", *arguments)


def build_roi_pooling(out: Path, python: str | Path | None) -> None:
    flags = symcheck.flags("tensorflow", python)
    swapped = [{OLD_ABI: NEW_ABI, NEW_ABI: OLD_ABI}.get(flag, flag) for flag in flags.compile_flags]
    source = HERE / "roi_pooling" / "roi_pooling_op.cc"
    right = gxx(out / "objects" / "right.o", "-c", source, *flags.compile_flags)
    wrong = gxx(out / "objects" / "wrong.o", "-c", source, *swapped)
    link_each_way(out, "roi_pooling.so", right, wrong, flags.link_flags)


def build_miniature(out: Path) -> None:
    sources, lib = HERE / "miniature", out / "lib"
    search = [f"-L{lib}", "-Wl,-rpath,$ORIGIN/../lib"]

    def library(soname: str, *arguments: str | Path) -> Path:
        return gxx(lib / soname, "-shared", f"-Wl,-soname,{soname}", *arguments)

    def user(folder: str, function: str, soname: str) -> None:
        linked = ["-Wl,--no-as-needed", *search, f"-l:{soname}"]
        gxx(
            out / folder / "op.so",
            "-shared",
            sources / "stand_in.cc",
            f"-DCALLS={function}",
            *linked,
        )

    library("libminiflow.so", sources / "miniflow.cc", OLD_ABI)
    right = gxx(out / "objects" / "right.o", "-c", sources / "op.cc", OLD_ABI)
    wrong = gxx(out / "objects" / "wrong.o", "-c", sources / "op.cc", NEW_ABI)
    link_each_way(out, "op.so", right, wrong, [*search, "-lminiflow"])

    library("libminipython.so", sources / "stand_in.cc", "-DDEFINES=PyUnicodeUCS4_FromString")
    user("narrow-unicode", "PyUnicodeUCS2_FromString", "libminipython.so")

    # Built against cuDNN 5, and then given version 4 under that name.
    five = library("libcudnn.so.5", sources / "stand_in.cc", "-DDEFINES=cudnnSetDropoutDescriptor")
    user("old-cudnn", "cudnnSetDropoutDescriptor", five.name)
    five.unlink()
    five.symlink_to(library("libcudnn.so.4", sources / "stand_in.cc", "-DDEFINES=cudnnCreate").name)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sample", choices=("miniature", "roi_pooling"))
    parser.add_argument("--python", help="the environment that has TensorFlow")
    parser.add_argument("--out", type=Path, help="default: build/SAMPLE")
    arguments = parser.parse_args()
    out = (arguments.out or Path("build", arguments.sample)).resolve()
    try:
        if arguments.sample == "miniature":
            build_miniature(out)
        else:
            build_roi_pooling(out, arguments.python)
    except (symcheck.InputError, subprocess.CalledProcessError, OSError) as error:
        parser.exit(2, f"cannot build {arguments.sample}: {error}\n")


if __name__ == "__main__":
    main()
