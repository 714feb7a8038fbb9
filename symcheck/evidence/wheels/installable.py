"""Why no installer would take a wheel. The tags are those that `packaging.tags` lists."""

import re
from collections.abc import Iterator

from symcheck.packages.tags import Tags
from symcheck.packages.wheel import Wheel


def untaken_platform(tags: Tags) -> tuple[str, str] | None:
    """Return the reason, and the tag that is meant, if no Mac takes any of the platform tags."""
    found = [_untaken_by_macos(tag) for tag in tags.platforms]
    return found[0] if all(found) else None


def _untaken_by_macos(tag: str) -> tuple[str, str] | None:
    if not (parts := re.fullmatch(r"macosx_(\d{1,3})_(\d{1,3})_(\w+)", tag)):
        return None
    major, minor, machine = int(parts[1]), int(parts[2]), parts[3]
    if major >= 11 and minor:
        return "from macOS 11 on, a tag's minor version is 0", f"macosx_{major + 1}_0_{machine}"
    if major < 11 and machine == "arm64":
        return "arm64 starts with macOS 11", "macosx_11_0_arm64"
    return None


def untaken_python(tags: Tags) -> tuple[str, str] | None:
    """Return a Python tag and an ABI tag that are meant, if no CPython takes any pair of them."""
    found = [_meant_pair(python, abi) for python in tags.pythons for abi in tags.abis]
    return found[0] if all(found) else None


def _meant_pair(python: str, abi: str) -> tuple[str, str] | None:
    own, of_abi = re.match(r"cp3\d+", python), re.match(r"cp3(\d+)([a-z]*)", abi)
    if of_abi:
        flags = of_abi[2].replace("m", "") if int(of_abi[1]) >= 8 else of_abi[2]
        meant = f"cp3{of_abi[1]}", f"cp3{of_abi[1]}{flags}"
    else:
        meant = own[0] if own else python, abi
    return meant if meant != (python, abi) else None


def faults_of_metadata(wheel: Wheel) -> Iterator[str]:
    """Yield what pip refuses in the wheel's `.dist-info`."""
    from packaging.utils import canonicalize_version

    for file in ("RECORD", "WHEEL"):
        if f"{wheel.info_folder}/{file}" not in wheel.members:
            yield f"it has no {file} file"
    for version in wheel.fields("METADATA", "Version")[:1]:
        if canonicalize_version(version) != canonicalize_version(wheel.version.replace("_", "-")):
            yield f"its name says version {wheel.version}, but its METADATA says {version}"
