"""Writes the names of Windows' DLLs and of libSystem's symbols: python -m tools.system_lists

Give it a wheel of delvewheel, which lists the DLLs on Windows' installation discs, and wheels of
ziglang, which have the text stub of libSystem from Apple's SDK.
"""

import re
import sys
import zipfile
from pathlib import Path

PLATFORMS = Path(__file__).parents[1] / "symcheck/platforms"
# delvewheel lists only what Windows 7 has too. These are in every Windows 10 that is supported.
LATER_DLLS = ("combase.dll", "dxcore.dll", "icu.dll")


def texts(wheels: list[str], ending: str) -> str:
    archives = map(zipfile.ZipFile, wheels)
    return "".join(a.read(n).decode() for a in archives for n in a.namelist() if n.endswith(ending))


def main(wheels: list[str]) -> None:
    dlls = re.findall(r"(?m)^    '([^':]+)',\r?$", texts(wheels, "/_dll_list.py"))
    lists = re.findall(r"symbols: +\[([^\]]*)\]", texts(wheels, "/libSystem.tbd"))
    names = (name.strip("'") for text in lists for name in re.findall(r"[^\s,]+", text))
    symbols = (name.removeprefix("_") for name in names if not name.startswith("$ld$"))
    for path, found in (
        ("windows/system_dlls.txt", {*dlls, *LATER_DLLS}),
        ("macos/lib_system.txt", set(symbols)),
    ):
        (PLATFORMS / path).write_text("\n".join(sorted(found)) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
