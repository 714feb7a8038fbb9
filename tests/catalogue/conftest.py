"""A package index on the loopback interface, whose wheels are compiled here."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tools.catalogue import sources


class Index(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.ranges = []
        self.answers_ranges = True

    def publish(self, name, members):
        with zipfile.ZipFile(self.folder / name, "w", zipfile.ZIP_DEFLATED) as wheel:
            for path, content in members.items():
                wheel.writestr(path, content)
        return self.folder / name

    def listing(self, project):
        return [
            {
                "filename": wheel.name,
                "url": f"../../files/{wheel.name}",
                "size": wheel.stat().st_size,
                "hashes": {"sha256": hashlib.sha256(wheel.read_bytes()).hexdigest()},
            }
            for wheel in self.folder.glob(f"{project.replace('-', '_')}-*.whl")
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, kind, name, *_ = self.path.split("/")
        status = 200
        if kind == "simple":
            body = json.dumps({"files": self.server.listing(name)}).encode()
        else:
            body = (self.server.folder / name).read_bytes()
            if self.server.answers_ranges:
                first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                body, status = body[first : last + 1], 206
            self.server.ranges.append((name, len(body)))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def _server(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        patch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple/")
        sources._index_url.cache_clear()
        sources._index_url()  # asks pip, which is slow, once
        patch.undo()
        yield server
        server.shutdown()
    sources._index_url.cache_clear()


@pytest.fixture
def index(_server, tmp_path):
    _server.folder = tmp_path / "index"
    _server.folder.mkdir()
    _server.ranges.clear()
    _server.answers_ranges = True
    return _server


@pytest.fixture
def toolchain():
    if not shutil.which("gcc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("gcc is not installed")


@pytest.fixture
def library(tmp_path, toolchain):
    """Compiles a library that exports these mangled names, and gives its bytes."""

    def compile_library(soname, names, *flags):
        source = "".join(f"int {name};" for name in names)
        command = ["gcc", "-shared", "-nostdlib", "-xc", "-", "-xnone", f"-Wl,-soname,{soname}"]
        subprocess.run(
            [*command, *flags, "-o", soname], input=source.encode(), cwd=tmp_path, check=True
        )
        return (tmp_path / soname).read_bytes()

    return compile_library
