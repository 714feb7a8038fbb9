"""Which project supplies a module: a well-known one by the RECORD of its wheels, else by name."""

import re

from symcheck.packages.distributions import canonical_name, project_in

# A module, and after the colon its requirement, where that is not the module's own name.
_TABLE = """
    Bio:biopython Crypto:pycryptodome Cryptodome:pycryptodomex Cython Levenshtein
    MySQLdb:mysqlclient OpenGL:pyopengl OpenSSL:pyopenssl PIL:pillow PyQt5 PyQt5.sip:pyqt5-sip PyQt6
    PyQt6.sip:pyqt6-sip PySide2 PySide6 _cffi_backend:cffi absl:absl-py aiohttp astropy asyncpg
    attr:attrs attrs av bcrypt boto3 bs4:beautifulsoup4 cairo:pycairo certifi cffi cftime
    chardet
    charset_normalizer click cryptography cv2:opencv-python dateutil:python-dateutil
    distutils:setuptools docx:python-docx dotenv:python-dotenv duckdb faiss:faiss-cpu fitz:pymupdf
    flask gensim gevent git:gitpython google.protobuf:protobuf greenlet grpc:grpcio h5py httpx idna
    importlib_metadata importlib_resources jax jaxlib jinja2 joblib jwt:pyjwt lightgbm llvmlite lxml
    lz4 magic:python-magic markupsafe matplotlib mpi4py msgpack nacl:pynacl netCDF4 networkx numba
    numpy onnx onnxruntime openpyxl orjson packaging pandas pkg_resources:setuptools<81 polars
    psutil psycopg psycopg2:psycopg2-binary pyarrow pybind11 pydantic pydantic_core pygame pymongo
    pyparsing pyproj pytest pytz pywt:pywavelets rasterio regex requests rich safetensors scipy
    sdl2:pysdl2 seaborn sentencepiece serial:pyserial setuptools shapely six skimage:scikit-image
    sklearn:scikit-learn soundfile spacy sqlalchemy statsmodels sympy tables tensorflow tiktoken
    tokenizers tomli torch torchaudio torchvision tqdm transformers typing_extensions ujson urllib3
    tlz:toolz pydispatch:pydispatcher gi:pygobject wx:wxpython jose:python-jose snappy:python-snappy
    usb:pyusb uvloop win32api:pywin32 wrapt xarray xgboost yaml:pyyaml zmq:pyzmq zstandard
"""
# These have left the standard library ("What's New In Python" 3.12 and 3.13 name the packages).
_ONCE_STANDARD = """
    aifc:standard-aifc asynchat:pyasynchat asyncore:pyasyncore audioop:audioop-lts cgi:legacy-cgi
    cgitb:legacy-cgi chunk:standard-chunk crypt:legacycrypt imghdr:standard-imghdr
    mailcap:standard-mailcap nntplib:standard-nntplib pipes:standard-pipes sndhdr:standard-sndhdr
    sunau:standard-sunau telnetlib:standard-telnetlib uu:standard-uu xdrlib:standard-xdrlib
"""
# The requirements that these projects have had for years, and that their users count on.
# One with nothing after its name has none at all.
_BRINGS = """
    aiohttp:attrs,multidict,yarl anyio:idna boto3:botocore botocore:jmespath,python-dateutil,urllib3
    cffi:pycparser cryptography:cffi fastapi:pydantic,starlette h5py:numpy httpx:anyio,certifi,idna
    flask:click,itsdangerous,jinja2,werkzeug ipython:pygments,traitlets jax:jaxlib,numpy,scipy
    jinja2:markupsafe matplotlib:cycler,numpy,packaging,pillow,pyparsing,python-dateutil
    numba:llvmlite,numpy opencv-python:numpy opencv-python-headless:numpy python-dateutil:six
    pandas:numpy,python-dateutil pydantic:pydantic-core,typing-extensions pytest:packaging,pluggy
    requests:certifi,charset-normalizer,idna,urllib3 rich:pygments scipy:numpy shapely:numpy
    scikit-image:imageio,networkx,pillow,scipy scikit-learn:joblib,scipy,threadpoolctl
    seaborn:matplotlib,pandas sqlalchemy:typing-extensions starlette:anyio sympy:mpmath
    tensorflow:absl-py,numpy,protobuf,six torch:filelock,jinja2,networkx,sympy,typing-extensions
    torchvision:numpy,pillow,torch transformers:huggingface-hub,numpy,packaging,pyyaml,tqdm
    xarray:packaging,pandas
    certifi cython lxml mpmath msgpack numpy packaging pillow psutil pyyaml regex six toolz
    typing-extensions
"""
BRINGS = {
    name: tuple(filter(None, brought.split(",")))
    for name, _, brought in (row.partition(":") for row in _BRINGS.split())
}
_REQUIREMENTS = {
    module: requirement or canonical_name(module)
    for module, _, requirement in (one.partition(":") for one in (_TABLE + _ONCE_STANDARD).split())
}
# The words that tell builds of one project apart.
_VARIANT = (
    r"-(?:contrib|headless|binary|bin|cpu|gpu|cu(?:da)?\d+x?|nightly|simd|ce|lts|essentials)\b"
)
PROJECTS = frozenset(requirement.partition("<")[0] for requirement in _REQUIREMENTS.values())


def requirement_for(module: str) -> str | None:
    """Return what to install for `import module`, if it is well known."""
    return _REQUIREMENTS.get(module)


def is_named_for(project: str, module: str) -> bool:
    """Whether a project's name suggests that it supplies a top-level module.

    So do `PyYAML` for `yaml`, `google-auth` for `google`, and `opencv-python-headless` for `cv2`.
    """
    name, stem = re.sub(_VARIANT, "", canonical_name(project)), name_stem(module)
    known = [project_in(one) for key, one in _REQUIREMENTS.items() if key.split(".")[0] == module]
    if name in (re.sub(_VARIANT, "", one) for one in known):
        return True
    words = name.split("-")
    runs = ("".join(words[a:b]) for b in range(len(words) + 1) for a in range(b))
    # `numpy-stl` is not NumPy, and `types-requests` is not requests.
    return stem in map(name_stem, [name] if requirement_for(module) == module.lower() else runs)


def name_stem(word: str) -> str:
    """Return a name without the affixes and separators in which projects and modules differ."""
    plain = re.sub(r"^(?:lib|python|py)(?=..)", "", re.sub(r"[-_.]", "", word.lower()))
    return re.sub(r"(?<=..)(?:4py|py|\d+)$", "", plain)
