"""One system's wheels of a project's newest release, downloaded once into the cached folder.

`python -m tests.real.releases` downloads them ahead of a test run.
"""

import shutil
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

from packaging.utils import parse_wheel_filename

from tests.real.installs import CACHE
from tools.catalogue.sources import TIMEOUT, project_files

_PROJECTS = """
    aiohttp bcrypt cffi charset-normalizer contourpy coverage cryptography greenlet grpcio h5py
    kiwisolver lxml markupsafe matplotlib msgspec numpy orjson pandas pillow psutil psycopg2-binary
    pydantic-core pyyaml pyzmq rapidfuzz regex scikit-learn shapely tokenizers zstandard
"""
PROJECTS = _PROJECTS.split()


def release_of(project, system="linux"):
    """The folder that holds them. `system` is a part of their names: linux, -win or macosx."""
    folder = CACHE / ("releases" if system == "linux" else f"releases{system}") / project
    stamp = folder.with_suffix(".done")
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        releases = defaultdict(list)
        for file in project_files(project):
            if file.name.endswith(".whl") and system in file.name:
                releases[parse_wheel_filename(file.name)[1]].append(file)
        newest = max(version for version in releases if not version.is_prerelease)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda file: _download(file, folder), releases[newest]))
        stamp.touch()
    return folder


def _download(file, folder):
    with urlopen(file.url, timeout=TIMEOUT) as response, open(folder / file.name, "wb") as copy:
        shutil.copyfileobj(response, copy)


if __name__ == "__main__":
    for wanted in sys.argv[1:] or PROJECTS:
        print(release_of(wanted), flush=True)
