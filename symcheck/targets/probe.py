"""Facts that only an interpreter can give. Runs there as a script, on Python 2.7 too."""

import sys

if __name__ == "__main__" and sys.path and not sys.path[0]:
    del sys.path[0]  # nothing may be imported from the working directory

import os


def facts():
    # type: () -> dict[str, str]
    if sys.version_info[0] == 2:
        suffixes = [found[0] for found in __import__("imp").get_suffixes() if found[2] == 3]
        implementation = getattr(sys, "subversion", ["cpython"])[0].lower()
    else:
        suffixes = __import__("_imp").extension_suffixes()
        implementation = sys.implementation.name
    debug = "d" if hasattr(sys, "gettotalrefcount") else ""
    width = "u" if sys.maxunicode > 0xFFFF else ""
    flags = debug + "m" + width
    if os.name == "nt":  # which has no sys.abiflags
        flags = debug + ("t" if "t-win" in "".join(suffixes) else "")
        flags += "m" if sys.version_info < (3, 8) else ""
    return {
        "implementation": implementation,
        "version": ".".join(str(part) for part in sys.version_info[:3]),
        "executable": sys.executable,
        "base_prefix": getattr(sys, "base_prefix", sys.prefix),
        "abi_flags": getattr(sys, "abiflags", flags),
        "suffixes": " ".join(suffixes),
        "built_in": " ".join(sys.builtin_module_names),
        "standard_library": os.path.dirname(os.__file__),
    }


if __name__ == "__main__":
    text = "".join("\0" + key + "=" + value for key, value in facts().items())
    os.write(1, text if isinstance(text, bytes) else os.fsencode(text))
    os._exit(0)  # every check waits for this process, and shutting down is a fifth of its time
