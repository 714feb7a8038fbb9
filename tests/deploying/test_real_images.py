"""Programs in real images, healthy and broken by a last layer, beside `chroot`."""

import json
import os
import shutil
import subprocess
from functools import cache

import pytest

import symcheck
from tests.deploying import real_roots
from tests.deploying.images import configuration, layer

pytestmark = pytest.mark.real


def deleted(path, content):
    return {path: None}


def truncated(path, content):
    return {path: content[: len(content) // 20]}


def moved(path, content):
    return {path: None, f"srv/vendor/{os.path.basename(path)}": content}


def for_another_processor(path, content):
    return {path: content[:18] + (183).to_bytes(2, "little") + content[20:]}


# What a program imports, the files to break in either root, and how.
PROGRAMS = [
    ("numpy", "_multiarray_umath.cpython*.so", deleted),
    ("numpy.linalg", "*openblas*.so*", deleted),
    ("pandas", "hashtable.cpython*.so", truncated),
    ("PIL.Image", "libjpeg*.so*", moved),
    ("PIL._imagingcms", "liblcms2*.so*", deleted),
    ("lxml.etree", "etree.cpython*.so", for_another_processor),
    ("cryptography.fernet", "_rust.*.so", deleted),
    ("yaml.cyaml", "_yaml.cpython*.so", truncated),
    ("zmq", "libzmq*.so*", moved),
    ("shapely", "libgeos_c*.so*", truncated),
    ("h5py", "libhdf5*.so*", deleted),
    ("psutil", "_psutil_linux*.so", deleted),
    ("msgpack._cmsgpack", "libstdc++.so*,_cmsgpack*.so", for_another_processor),
    ("orjson", "orjson.cpython*.so", for_another_processor),
    ("regex", "_regex_core.py", deleted),
    ("psycopg2", "libpq*.so*", deleted),
    ("pyodbc", "libodbc.so*", moved),
    ("ssl", "libssl.so*", deleted),
    ("sqlite3", "libsqlite3.so*", truncated),
    ("ctypes", "libffi.so*", moved),
]
ROOTS = {"debian": cache(real_roots.debian), "conda": cache(real_roots.conda)}


def changes_for(root, patterns, fault):
    paths = (path for pattern in patterns.split(",") for path in root.folder.rglob(pattern))
    changes = {}
    for path in paths:
        name = str(path.relative_to(root.folder))
        if not path.is_symlink() or (fault is moved and path.is_file()):
            changes |= fault(name, path.read_bytes())
    assert changes
    return changes


def as_layer(changes):
    def whiteout(path):
        return os.path.join(os.path.dirname(path), f".wh.{os.path.basename(path)}")

    return layer({whiteout(p) if c is None else p: c or b"" for p, c in changes.items()})


def write_image(shop, root, changes, variables):
    """An OCI layout, whose first layer is a link to the root's tar."""
    listed = [f"{name}={value}" for name, value in variables.items()]
    names = ("config", "base", "last", "manifest")
    config, base, last, manifest = ({"digest": f"sha256:{name}"} for name in names)
    shop.write("image/oci-layout", "{}")
    shop.write("image/index.json", json.dumps({"manifests": [manifest]}))
    shop.write(
        "image/blobs/sha256/manifest", json.dumps({"config": config, "layers": [base, last]})
    )
    shop.write("image/blobs/sha256/config", configuration(Env=listed, WorkingDir="/app"))
    shop.write("image/blobs/sha256/last", as_layer(changes))
    if not os.path.exists(place := "image/blobs/sha256/base"):
        shop.run("cp", "-l", root.tar, place)
    return shop.root / "image"


def really_runs(shop, root, changes, variables):
    shop.run("cp", "-al", root.folder, "copy")
    for path, content in changes.items():
        (shop.root / "copy" / path).unlink(missing_ok=True)  # it is a link to the cached file
        if content is not None:
            shop.write(f"copy/{path}", content)
    # The loader finds a program's `$ORIGIN` through /proc, which every container has.
    shutil.rmtree("copy/proc", ignore_errors=True)
    os.makedirs("copy/proc/self")
    os.symlink(os.path.realpath(f"copy{root.python}").split("/copy")[-1], "copy/proc/self/exe")
    command = [shutil.which("chroot"), "copy", root.python, "-B", "/app/main.py"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    shutil.rmtree("copy")
    return done


@pytest.mark.parametrize("is_broken", [False, True], ids=["healthy", "broken"])
@pytest.mark.parametrize(("name", "patterns", "fault"), PROGRAMS, ids=[one[0] for one in PROGRAMS])
@pytest.mark.parametrize("system", ROOTS)
def test_the_verdict_agrees_with_chroot(shop, system, name, patterns, fault, is_broken):
    root = ROOTS[system]()
    changes, variables = {"app/main.py": f"import {name}\n".encode()}, root.variables
    changes |= changes_for(root, patterns, fault) if is_broken else {}
    real = really_runs(shop, root, changes, variables)
    assert bool(real.returncode) == is_broken, real.stderr
    report = symcheck.check("main.py", sysroot=write_image(shop, root, changes, variables))
    assert report.results[0].verdict in (("fails", "crashes") if is_broken else ("loads",)), report
    assert report.ok != is_broken
    if is_broken and fault is moved:
        assert "library-unreachable" in [finding.cause for finding in report.findings], report
        variables = variables | {"LD_LIBRARY_PATH": "/srv/vendor"}
        assert not really_runs(shop, root, changes, variables).returncode
        assert symcheck.check("main.py", sysroot=write_image(shop, root, changes, variables)).ok
