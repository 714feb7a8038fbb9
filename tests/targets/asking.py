"""What a real interpreter says of itself."""

import ast
import os
import subprocess

_FACTS = """
import sys
if sys.version_info[0] == 2:
    suffixes = [found[0] for found in __import__("imp").get_suffixes() if found[2] == 3]
else:
    from importlib.machinery import EXTENSION_SUFFIXES as suffixes
print(repr([list(sys.version_info[:3]), suffixes, sys.prefix, sys.maxunicode, sys.path]))
"""
# Python 2 has more of the standard library on its path, with no extension in it.
_PURE = ("plat-", "lib-tk", "lib-old")


def assert_describes(environment, *command, root=""):
    output = subprocess.check_output([*command, "-B", "-c", _FACTS])
    version, suffixes, prefix, widest, path = ast.literal_eval(output.decode())
    interpreter = environment.interpreter
    assert (list(interpreter.version), list(interpreter.suffixes)) == (version, suffixes), (
        interpreter,
        version,
        suffixes,
    )
    assert environment.tree.real_path(environment.prefix) == environment.tree.real_path(prefix)
    assert interpreter.unicode_width == (None if version[0] > 2 else 4 if widest > 0xFFFF else 2)
    folders = [f for f in path if f and os.path.isdir(f"{root}{f}")]
    folders = [f for f in folders if not os.path.basename(f).startswith(_PURE)]
    real_path = environment.tree.real_path
    wanted = [*dict.fromkeys(map(real_path, folders))]
    found = [*map(real_path, environment.import_path.folders)]
    assert found == wanted, f"found {found}\nwanted {wanted}"
