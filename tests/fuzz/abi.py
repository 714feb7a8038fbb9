"""The target that reads what a file records of its headers and classes."""

import subprocess
from contextlib import suppress

from symcheck.errors import DamagedError
from tests.fuzz.files import FileTarget

SOURCE = """
#line 1 "/site-packages/toy/include/toy/box.h"
extern "C" void fail(const char*, const char*, int);
namespace toy { struct Box { virtual ~Box() {} int size; }; struct Crate : Box {}; }
toy::Box* make() { fail("size", __FILE__, __LINE__); return new toy::Crate; }
"""
SMALL = ("-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16")


class Evidence(FileTarget):
    def seeds(self):
        return list(self._builds())

    def _builds(self):
        for options in (["g++", "-gdwarf-4"], ["g++", "-g", "-gz"], ["g++", "-g"]):
            path = self.write(b"")
            command = [*options, *SMALL, "-O1", "-xc++", "-", "-o", path]
            subprocess.run(command, input=SOURCE, text=True, check=True)
            yield path.read_bytes()

    def run(self, data):
        path = str(self.write(data))
        with suppress(DamagedError):
            if image := self.session.target.library(path):
                image.declarations(bool), image.source_sites(), image.stored_versions()
                image.classes(), image.vtable_sizes(image), image.uses_of_string("size")
                image.numbers_after(b"size|/site", range(256))
