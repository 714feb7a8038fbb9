"""Real installers, with a local index and a local channel of tiny packages."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.pasting.imports import importable
from tests.toolchain import OPEN_SOURCE, require
from tests.wheels.building import ORIGIN, SUFFIX, library, module, pack


class Store:
    """An environment, and the only places from which its installers can fetch."""

    def __init__(self, shop, tool):
        self.shop, self.tool, self.env = shop, tool, shop.environment()
        self.index, self.channel = shop.root / "index", shop.root / "channel"
        self.variables = {
            "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
            "HOME": str(shop.root / "home"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": self.index.as_uri(),
            "UV_DEFAULT_INDEX": self.index.as_uri(),
            "UV_NO_CONFIG": "1",
            "CONDARC": str(shop.root / "condarc"),
            "CONDA_PKGS_DIRS": str(shop.root / "packages"),
            "CONDA_NOTIFY_OUTDATED_CONDA": "false",
            "MAMBA_ROOT_PREFIX": str(shop.root / "mamba"),
        }
        self._records, self._server = {}, None
        self.index.mkdir()
        if tool == "uv":
            settings = self.env.root / "pyvenv.cfg"
            settings.write_text(f"{settings.read_text()}uv = 0.9\n")
        elif tool != "pip":
            if tool != "micromamba" and not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")
            require(tool)
            shop.write(self.env.root / "conda-meta/history", f"# cmd: {tool} create\n")
            shop.write(self.channel / "linux-64/repodata.json", "{}")
            handler = partial(SimpleHTTPRequestHandler, directory=shop.root)
            self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
            Thread(target=self._server.serve_forever, args=[0.01]).start()
            # With the alias, any channel's name leads to this server.
            alias = f"http://127.0.0.1:{self._server.server_port}"
            settings = {"channel_alias": alias, "channels": ["channel"], "default_channels": []}
            shop.write("condarc", json.dumps(settings | {"number_channel_notices": 0}))

    def close(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def files(self, package, *, needs=None, calls="helper"):
        """The members of a package with one module, which may call a library in `shared/`."""
        flags, uses = (), ()
        if needs:
            model = library(self.shop, f"model/{needs}", defines=calls)
            flags, uses = (model, f"{ORIGIN}/../shared"), [calls]
        built = module(self.shop, f"made/{package}-{needs}-{calls}/_m{SUFFIX}", *flags, uses=uses)
        return {f"{package}/__init__.py": "from . import _m", f"{package}/_m{SUFFIX}": built}

    def shared(self, name, *functions):
        """The member that is such a library."""
        source = "".join(f"void {function}(void) {{}}" for function in functions)
        place = f"made/{'-'.join(functions)}/{name}"
        return {f"shared/{name}": self.shop.library(place, source, f"-Wl,-soname,{name}")}

    def publish(self, name, version, members, index=None, **options):
        wheel = pack(self.shop, members, name=name.replace("-", "_"), version=version, **options)
        folder = (index or self.index) / name
        self.shop.write(folder / wheel.name, wheel.read_bytes())
        links = (f'<a href="{one.name}">{one.name}</a>' for one in folder.glob("*.whl"))
        self.shop.write(folder / "index.html", "\n".join(links))
        return folder / wheel.name

    def publish_to_conda(self, name, version, members, depends=(), build="h0_0", project=None):
        """With a `project`, the package has Python metadata under that name."""
        if project:
            info = f"{project}-{version}.dist-info"
            lines = ["Metadata-Version: 2.1", f"Name: {project}", f"Version: {version}"]
            members = members | {
                f"{info}/METADATA": "\n".join([*lines, *OPEN_SOURCE, ""]),
                f"{info}/INSTALLER": "conda",
            }
            listed = (*members, f"{info}/RECORD")
            members[f"{info}/RECORD"] = "".join(f"{member},,\n" for member in listed)
        site = self.env.site.relative_to(self.env.root)
        files = {f"{site}/{member}": content for member, content in members.items()}
        record = {"name": name, "version": version, "build": build, "build_number": 0}
        record |= {"depends": list(depends), "subdir": "noarch"}
        files |= {"info/index.json": json.dumps(record), "info/files": "\n".join(files) + "\n"}
        path = self.shop.write(self.channel / f"noarch/{name}-{version}-{build}.tar.bz2", "")
        with tarfile.open(path, "w:bz2") as archive:
            for member, content in files.items():
                data = content.encode() if isinstance(content, str) else content.read_bytes()
                entry = tarfile.TarInfo(member)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        self._records[path.name] = record | {"size": path.stat().st_size, "sha256": digest}
        listing = {"info": {"subdir": "noarch"}, "packages": self._records}
        self.shop.write(self.channel / "noarch/repodata.json", json.dumps(listing))

    def pip(self, *words):
        """Install exactly those, one after another, as a user's earlier commands might have."""
        tool = "uv pip install --python {}" if self.tool == "uv" else "pip --python {} install"
        for word in words:
            self.run(f"{tool.format(self.env.python)} --no-deps '{word}'")

    def conda(self, *words):
        for word in words:
            place = f"--prefix {self.env.root} --override-channels --channel channel"
            self.run(f"{self.tool} install {place} '{word}'")

    def shell(self, script, answer="y"):
        """Run commands, and give every question the same answer."""
        command = ["bash", "-ec", f"exec < <(yes {answer})\n{script}"]
        return subprocess.run(command, env=self.variables, capture_output=True, text=True)

    def run(self, script):
        done = self.shell(script)
        assert done.returncode == 0, f"{script}\n{done.stdout[-500:]}{done.stderr[-1000:]}"

    def paste(self, *fixes):
        """Paste the fixes, check that no import is lost, and return those that are gained."""
        before = self.imports()
        self.run("\n".join(line for fix in fixes for line in fix.commands))
        after = self.imports()
        assert before and before <= after
        return after - before

    def imports(self):
        return importable(self.env.python, [self.env.site])
