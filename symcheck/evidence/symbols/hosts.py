"""Plugins for other programs than Python, which take their symbols from those programs."""

import re
from collections.abc import Sequence

from symcheck.formats.image import Image
from symcheck.packages.entry_points import entry_points

# Each program, with how its plugins' entry points start, and a pattern for its own symbols.
_HOSTS = {
    "Perl": ("boot_", "Perl|PL_|perl_"),
    "Ruby": ("Init_", "rb_|ruby_|st_"),
    "Lua": ("luaopen_", "luaL?_"),
    "R": ("R_init_", "Rf_|R_"),
    "Node.js": ("napi_register_module_v", "napi_|node_api_"),
    "PHP": ("get_module", "_?zend_|php_"),
    "PostgreSQL": ("Pg_magic_func", ""),  # its names have no prefix
}


def host_of(image: Image, unresolved: Sequence[str]) -> str | None:
    for host, (entry, own) in _HOSTS.items():
        if any(re.match(own, name) for name in unresolved) and _exports_with_prefix(image, entry):
            return None if entry_points(image) else host
    return None


def _exports_with_prefix(image: Image, start: str) -> bool:
    return any(name.startswith(start) for name in image.exports.search(start))
