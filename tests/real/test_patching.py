"""Real modules work after they are patched, and after they are then stripped."""

import shutil
import subprocess
from contextlib import closing

import pytest

from symcheck.formats.reader import Reader
from tests.real.support import python_of, site_of

pytestmark = pytest.mark.real

WORK = {
    "numpy": "import numpy; numpy.linalg.inv(numpy.eye(9) + numpy.random.rand(9, 9))",
    "scipy": "import scipy.stats, scipy.signal, scipy.fft as f; f.dct([1.0, 2.0])",
    "pandas": "import pandas; pandas.DataFrame({'a': [1, 1]}).groupby('a').size()",
    "pyarrow": "import pyarrow.compute as c, pyarrow.parquet; assert c.sum([1, 2]).as_py() == 3",
    "PIL": "from PIL import Image; import io; Image.new('RGB', (9, 9)).save(io.BytesIO(), 'png')",
    "lxml": "from lxml import etree; etree.XML('<a/>')",
    "cryptography": "from cryptography.fernet import Fernet as F; F(F.generate_key()).encrypt(b'')",
    "h5py": "import h5py; h5py.File('a.h5', 'w')['a'] = [1]",
    "cv2": "import cv2, numpy; cv2.blur(numpy.eye(9), (3, 3))",
    "grpc": "import grpc; grpc.local_server_credentials()",
}


@pytest.mark.parametrize("package", WORK)
@pytest.mark.parametrize("strip", ["strip", "llvm-strip"])
def test_a_package_works_with_every_library_patched(shop, package, strip):
    python = python_of("healthy")
    site = site_of(python)
    shutil.copytree(site / package, package)
    for vendored in site.glob("*.libs"):
        (shop.root / vendored.name).symlink_to(vendored)
    paths = [p for p in (shop.root / package).rglob("*.so*") if b"ELF" in p.read_bytes()[:4]]
    assert paths
    with closing(Reader()) as reader:
        for path in paths:
            image = reader.read(str(site / path.relative_to(shop.root))).with_needed("libz.so.1")
            image = image.with_search_path([*image.search_path, "/far" * 99])
            image.write_to(str(path))
    code = f"{WORK[package]}; import {package} as p; assert p.__file__.startswith('{shop.root}')"
    subprocess.run([python, "-c", code], check=True)
    shop.run(strip, *paths)
    subprocess.run([python, "-c", code], check=True)
