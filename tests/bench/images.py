"""Rows for a script in an image of about 1 GB, beside unpacking that image."""

import subprocess
import sys
from pathlib import Path

from tests.bench.timing import Command

BIN = Path(sys.executable).parent
UNPACK = """set -e; rm -rf "$1"; mkdir -p "$1/root"; tar -xf "$0" -C "$1"
for layer in "$1"/*/layer.tar; do tar -xf "$layer" -C "$1/root"; done"""


def images(work):
    from tests.deploying import real_roots
    from tests.deploying.images import saved

    tars = [real_roots.debian().tar, work / "conda.tar"]
    _shell('tar -cf "$0" -C "$1" opt', tars[1], real_roots.conda().folder)
    megabytes = sum(tar.stat().st_size for tar in tars) / 1e6
    (work / "main.py").write_text("import numpy, pandas, PIL.Image, lxml.etree")
    for kind, copy in (("plain", "cat"), ("gzip", "gzip -1")):
        folder = work / kind
        for name, content in saved(tars, Env=["PATH=/opt/env/bin"]).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                (folder / name).write_text(content)
            else:
                _shell(f'{copy} <"$0" >"$1"', content, folder / name)
        image = work / f"{kind}.tar"
        _shell('tar -cf "$0" -C "$1" . && rm -r "$1"', image, folder)
        ours = Command([BIN / "symcheck", work / "main.py", "--sysroot", image])
        peers = {"unpacking it with `tar`": Command(["sh", "-c", UNPACK, image, work / "unpacked"])}
        yield f"a script in an image of {megabytes:,.0f} MB, {kind} layers", ours, peers, 3
        image.unlink()


def _shell(script, *words):
    subprocess.run(["sh", "-c", script, *words], check=True)
