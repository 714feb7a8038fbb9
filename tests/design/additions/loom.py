"""A framework that symcheck does not know, written as a new one would be."""

from functools import cached_property

from symcheck import Flags
from symcheck.frameworks.base import Framework, abi_flag


class Loom(Framework):
    module = "loom"
    title = "Loom"
    distribution_names = "loom"
    library_names = r"libloom\.so"
    own_symbols = r"_ZN4loom"

    standard_flag = "-std=c++17"
    has_cuda = False
    entry_module = None

    @cached_property
    def libraries(self):
        return tuple(self.target.tree.glob(self.folder, "lib/libloom.so"))

    def stated_version(self):
        return self.read("VERSION").strip()

    def flags(self):
        return Flags([abi_flag(self.string_abi)], self.link_flags(self.libraries))
