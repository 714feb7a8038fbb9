"""Commands that start a real CPython 3.11 for aarch64, and one for musl. Each is made once."""

import os
import shutil
import subprocess
import tarfile
from urllib.request import urlopen

from tests.real.installs import CACHE
from tests.real.roots import root_of
from tests.toolchain import require
from tools.catalogue.sources import TIMEOUT

_STATIC_ZLIB = "/usr/lib/x86_64-linux-gnu/libz.a"


def aarch64_python():
    """conda-forge's, with the C library of Debian's cross compiler, under qemu-user."""
    require("qemu-aarch64", "aarch64-linux-gnu-gcc", "micromamba")
    folder = CACHE / "python-aarch64"
    if not (folder / "bin/python3.11").exists():
        create = ["micromamba", "create", "-qy", "-p", folder, "--platform", "linux-aarch64"]
        subprocess.run([*create, "-c", "conda-forge", "python=3.11"], check=True)
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", folder / "bin/python3.11"]


def musl_python():
    """Built from Debian's source, and run by musl 1.2.5, which the musllinux images have."""
    require("musl-gcc", "make", "apt-get")
    folder = CACHE / "python-musl"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        _unpack_source(folder)
        (source,) = folder.iterdir()
        settings = ["CC=musl-gcc", "OPT=-O0", "PKG_CONFIG=false", "--without-ensurepip"]
        # Debian's gcc names glibc's triplet. configure would hold it against musl's, and setup.py
        # would compile the standard modules with glibc's headers.
        _delete(source / "configure", "$($CC --print-multiarch 2>/dev/null)")
        _delete(source / "setup.py", "self.add_multiarch_paths()")
        subprocess.run([source / "configure", "-q", *settings], cwd=source, check=True)
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}"], cwd=source, check=True)
        _build_zlib(source)
        (folder / "done").touch()
    loader = root_of("trixie") / "usr/lib/x86_64-linux-musl/libc.so"
    if not (zlib := folder / "libz.so.1").exists():  # musllinux promises it
        whole = f"-Wl,-Bsymbolic,--whole-archive,{_STATIC_ZLIB},--no-whole-archive"
        unused = (
            b"void __snprintf_chk(void) {} void __vsnprintf_chk(void) {}"  # no import calls them
        )
        build = ["musl-gcc", "-shared", "-fPIC", "-w", whole, "-o", zlib, "-xc", "-"]
        subprocess.run(build, input=unused, check=True)
    return [loader, "--library-path", folder, next(folder.glob("*/python"))]


def _build_zlib(source):
    """lxml imports it. Debian has no zlib for musl, but its static one needs nothing of glibc's."""
    (modules,) = source.glob("build/lib.*")
    headers = ["-I.", "-IInclude", "-IInclude/internal", "-idirafter", "/usr/include"]
    archive = ["-Wl,--exclude-libs,ALL", _STATIC_ZLIB]
    build = ["musl-gcc", "-shared", "-fPIC", *headers, "Modules/zlibmodule.c", *archive]
    subprocess.run([*build, "-o", modules / "zlib.so"], cwd=source, check=True)


def _delete(file, text):
    file.write_text(file.read_text().replace(text, ""))


def _unpack_source(folder):
    ask = ["apt-get", "download", "--print-uris", "python3.11"]
    pool, _, package = subprocess.check_output(ask, text=True).split("'")[1].rpartition("/")
    version = package.split("_")[1].partition("-")[0]
    address = f"{pool}/python3.11_{version}.orig.tar.gz"
    with urlopen(address, timeout=TIMEOUT) as data, tarfile.open(fileobj=data, mode="r|*") as tar:
        tar.extractall(folder, filter="data")
