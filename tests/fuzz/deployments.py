"""Targets for images, lists of pins, and the code that a module runs as it starts."""

import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory

from symcheck.errors import DamagedError, InputError
from symcheck.fetching.destination import Destination
from symcheck.fetching.lock_files import select
from symcheck.fetching.requirement_files import read_requirements, text_of
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.host.images.reading import open_image
from symcheck.host.layered_files import LayeredTree
from symcheck.targets.discovery import discover
from tests.deploying.images import Link, configuration, layer, layout, saved
from tests.fuzz.abi import SMALL
from tests.fuzz.files import FileTarget
from tests.fuzz.metadata import numbered, picked


class Image:
    """The tar itself, a layer, and each document in it."""

    def __init__(self, scratch):
        self.path = scratch / "image.tar"
        lower = layer({"usr/": "", "usr/a": "a", "l": Link("usr"), "h": Link("usr/a", b"1")})
        layers = [lower, layer({"l/b" * 60: "b", "usr/.wh.a": "", "x/.wh..wh..opq": ""}, "gz")]
        settings = {"Env": ["A=1"], "Cmd": ["python"], "WorkingDir": "/usr", "User": "1"}
        self.images = saved(layers, **settings), layout((layers, configuration(**settings)))
        self.parts = {(n, name): c for n, one in enumerate(self.images) for name, c in one.items()}

    def seeds(self):
        parts = (one.encode() if isinstance(one, str) else one for one in self.parts.values())
        return numbered([*parts, layer(self.images[0], "gz")])

    def run(self, data):
        part, content = picked([*self.parts, None], data)
        self.path.write_bytes(layer(self.images[part[0]] | {part[1]: content}) if part else content)
        with suppress(InputError), TemporaryDirectory(dir=self.path.parent) as scratch:
            tree = LayeredTree(open_image(str(self.path), scratch, "x86_64")[0], cwd="/")
            for folder, _, names in tree.walk("/"):
                for name in names:
                    tree.read_bytes(f"{folder}/{name}")


class Pins:
    TEXTS = {  # noqa: RUF012
        "requirements.txt": "-i u\n-r requirements.txt\n-c c\n-e .\na[b]>1; os_name=='' \\\n--hash",
        "pylock.toml": """lock-version = '1.0'\ncreated-by = 'a'\n[[packages]]\nname = 'a'
            marker = "os_name != 'x'"
            wheels = [{url = 'https://a/a-1-py3-none-any.whl', hashes = {sha256 = '0'}}]""",
        "uv.lock": """requires-python = '>=3'\n[[package]]\nname = 'a'\nsource = {virtual = '.'}
            dependencies = [{name = 'b', extra = ['c'], marker = "os_name != 'x'"}]
            [[package]]\nname = 'b'\nsource = {registry = 'r'}\nsdist = {}
            wheels = [{path = 'b-1-py3-none-any.whl', hash = 'sha256:0'}]
            optional-dependencies = {c = [{name = 'a'}]}""",
    }

    def __init__(self, scratch):
        self.folder, self.destination = scratch, Destination.of(discover(sys.executable, Reader()))

    def seeds(self):
        return numbered([text.encode() for text in self.TEXTS.values()])

    def run(self, data):
        name, content = picked(self.TEXTS, data)
        (path := self.folder / name).write_bytes(content)
        with suppress(InputError):
            if name.endswith(".txt"):
                read_requirements(FileTree(), str(path))
            else:
                select(name, text_of(FileTree(), str(path)), self.folder, self.destination)


class StartUp(FileTarget):
    SOURCE = """
        void *PyImport_ImportModule(char *), *PyModuleDef_Init(void *), PyErr_Clear(void);
        static int run(void) {
            if (!PyImport_ImportModule("a")) PyErr_Clear();
            return !PyImport_ImportModule("b");
        }
        __attribute__((constructor)) static void start(void) { asm("vpxorq %zmm0,%zmm0,%zmm0"); }
        static void *slots[] = {(void *)2, run, 0, 0}, *definition[13] = {[9] = slots};
        void *PyInit_x(void) { return PyModuleDef_Init(definition); }"""

    def seeds(self):
        command = ["gcc", *SMALL, "-O1", "-s", "-xc", "-", "-o", path := self.write(b"")]
        subprocess.run(command, input=self.SOURCE, text=True, check=True)
        return [path.read_bytes()]

    def run(self, data):
        path = str(self.write(data))
        with suppress(DamagedError):
            image = self.session.target.library(path)
            if code := image and image.start_up_code(["PyInit_x"]):
                code.uses_avx512(), list(map(code.needs_result_of, code.constant_imports()))
