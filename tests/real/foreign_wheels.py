"""Released wheels for Windows and macOS. `python -m tests.real.foreign_wheels` downloads them."""

from tests.real import releases
from tests.real.installs import download_wheel

_MORE = """
    argon2-cffi-bindings asyncpg av bitarray brotli cbor2 cramjam cython fastavro fonttools gevent
    hiredis httptools jiter lightgbm llvmlite lz4 ml-dtypes msgpack multidict numexpr onnxruntime
    protobuf pycryptodome pynacl rpds-py safetensors sentencepiece tiktoken yarl
"""
PROJECTS = [*releases.PROJECTS, *_MORE.split()]
SYSTEMS = ("-win", "macosx")
WINDOWS, MACOS, INTEL_MACOS = "win_amd64", "macosx_15_0_arm64", "macosx_15_0_x86_64"


def wheel(requirement, platform, python="3.11"):
    return download_wheel(requirement, f"--platform={platform}", f"--python-version={python}")


if __name__ == "__main__":
    for project in PROJECTS:
        print(*(releases.release_of(project, system) for system in SYSTEMS), flush=True)
