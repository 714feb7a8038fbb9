"""Popular binary wheels, each installed with its dependencies and imported for real.

`python -m tests.real.popular` downloads them ahead of a test run.
"""

import json
import re
import subprocess
import sys
from importlib.metadata import version

from tests.real.installs import CACHE

PYTHON = "3.11"
FOLDER = CACHE / "popular"

_PROJECTS = """
    aiohttp apsw argon2-cffi-bindings asyncpg av awscrt bcrypt bitarray blis blosc2 bottleneck
    brotli cbor2 cffi cftime charset-normalizer ciso8601 clickhouse-connect confluent-kafka
    contourpy coverage cramjam cryptography cymem cython cytoolz dulwich faiss-cpu fastavro
    fastparquet fonttools freetype-py frozenlist gevent google-crc32c google-re2 greenlet grpcio
    h3 h5py hf-xet hiredis httptools ijson immutables jellyfish jiter kiwisolver lazy-object-proxy
    levenshtein lightgbm lmdb lxml lz4 markupsafe matplotlib ml-dtypes mmh3 msgpack msgspec
    multidict murmurhash netcdf4 nh3 numba numexpr numpy onnxruntime orjson pandas pendulum pillow
    preshed propcache protobuf psutil psycopg-binary psycopg2-binary pyarrow pycares pycryptodome
    pydantic-core pygame pygit2 pymongo pymssql pynacl pyodbc pyproj pyrsistent python-rapidjson
    pywavelets pyyaml pyzmq rapidfuzz regex rpds-py ruff safetensors scikit-learn scipy
    sentencepiece setproctitle shapely simplejson soundfile sqlalchemy thinc tiktoken tokenizers
    tornado tree-sitter ujson uvloop watchfiles websockets wrapt xxhash yarl zope-interface
    zstandard
"""
PROJECTS = _PROJECTS.split()


def wheel_of(project):
    """The newest wheel for this machine, in a folder with those of its dependencies."""
    folder = FOLDER / project
    stamp = folder / "complete"
    if not stamp.exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:"]
        subprocess.run([*pip, "--python-version", PYTHON, "-d", folder, project], check=True)
        stamp.touch()
    name = project.replace("-", "_")
    wheels = folder.glob("*.whl")
    return next(w for w in wheels if w.name.partition("-")[0].lower().replace(".", "_") == name)


def auditwheel_tag(wheel):
    """The oldest platform tag that `auditwheel show` finds true."""
    said = " ".join(_peer(wheel, "auditwheel", "show").split())
    return re.search(r'consistent with the following platform tag: "(\w+)"', said)[1]


def abi3audit_symbols(wheel):
    """The symbols that abi3audit objects to."""
    (entry,) = json.loads(_peer(wheel, "abi3audit", "--report"))["specs"].values()
    results = [audited["result"] for audited in entry["wheel"]]
    return {name for r in results for name in (*r["non_abi3_symbols"], *r["future_abi3_objects"])}


def _peer(wheel, tool, option):
    """They take minutes in all, so what they say is kept."""
    kept = wheel.with_name(f"{tool}-{version(tool)}.txt")
    if not kept.exists():
        command = [sys.executable, "-m", tool, option, wheel]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stdout, done.stderr
        kept.write_text(done.stdout)
    return kept.read_text()


if __name__ == "__main__":
    for wanted in sys.argv[1:] or PROJECTS:
        print(wheel_of(wanted), flush=True)
