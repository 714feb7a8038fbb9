"""Released add-ons pin their framework. Their binaries alone must lead to the same release.

`python -m tests.real.test_catalogue_wheels` prints the answers, which docs/accuracy.md sums up.
"""

import json
import re
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from email import message_from_bytes
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from symcheck.catalogue.queries import Catalogue
from symcheck.formats.reader import Reader
from tests.real.installs import CACHE
from tools.catalogue.archives import members
from tools.catalogue.sources import find_wheels

pytestmark = pytest.mark.real

FRAMEWORK = {"torchvision": "torch", "torchaudio": "torch", "tensorflow-text": "tensorflow"}
NEWEST = {"torchvision": "0.29.2", "torchaudio": "2.11.1", "tensorflow-text": "2.22.0"}
CATALOGUE = Catalogue()
_wheels_of = cache(find_wheels)


def read_wheel(project, version):
    """Its requirement on the framework, and what its binaries need from outside the wheel."""
    saved = CACHE / "imports" / f"{project}-{version}.json"
    if saved.exists():
        return json.loads(saved.read_text())
    pin, names, needed, defined = "", set(), set(), set()
    for path, chunks in members(_wheels_of(project)[Version(version)][0]):
        if path.endswith(".dist-info/METADATA"):
            lines = message_from_bytes(b"".join(chunks)).get_all("Requires-Dist", [])
            pins = [r for r in map(Requirement, lines) if r.name == FRAMEWORK[project]]
            pin = str(pins[0].specifier) if pins else ""
        elif re.search(r"\.so[.\d]*$", path):
            with tempfile.TemporaryDirectory() as folder, closing(Reader()) as reader:
                file = Path(folder, "member.so")
                file.write_bytes(b"".join(chunks))
                binary = reader.read(str(file))
                names.update(one.name for one in binary.imports if not one.weak)
                needed.update(binary.needed)
                defined.update(one.name for one in binary.symbols.exports())
    found = {"pin": pin, "names": sorted(names - defined), "needed": sorted(needed)}
    saved.parent.mkdir(parents=True, exist_ok=True)
    saved.write_text(json.dumps(found))
    return found


class Wheel(NamedTuple):
    version: Version
    pinned: Version
    fits: tuple[str, ...]
    unknown: dict[str, tuple[str, ...]]


def minor(version):
    return "{}.{}".format(*Version(str(version)).release)


def minors(versions):
    return list(dict.fromkeys(map(minor, versions)))


def pinned_wheels(project):
    """One wheel of each release that holds its framework to one version, or to one minor."""
    for version in sorted(_wheels_of(project)):
        if version.is_prerelease or version > Version(NEWEST[project]):
            continue
        found = read_wheel(project, str(version))
        bounds = {one.operator: one.version for one in Requirement(f"x{found['pin']}").specifier}
        if "==" in bounds or "<" in bounds:
            pinned = Version(Version(bounds.get("==") or bounds[">="]).base_version)
            fits = CATALOGUE.built_for(found["names"], found["needed"])[FRAMEWORK[project]]
            yield Wheel(version, pinned, fits, CATALOGUE.unknown_imports(found["names"]))


@pytest.mark.parametrize("project", FRAMEWORK)
def test_binaries_lead_to_the_pinned_release(project):
    wheels = list(pinned_wheels(project))
    assert len(wheels) > 30
    assert [wheel for wheel in wheels if wheel.pinned not in map(Version, wheel.fits)] == []
    assert [wheel for wheel in wheels if wheel.unknown] == []
    assert sum(len(minors(wheel.fits)) <= 2 for wheel in wheels) >= 0.85 * len(wheels)


def test_a_stable_abi_extension_gets_an_open_range():
    found = read_wheel("torchaudio", "2.11.0")
    fits = CATALOGUE.built_for(found["names"], found["needed"])["torch"]
    assert (fits[0], fits[-1]) == ("2.11.0", CATALOGUE.releases("torch")[-1].version)


def print_tables():
    print("| Add-on | Wheels | Pinned release found | One minor named | Two | More |")
    print("|---" * 6 + "|")
    rows = defaultdict(dict)
    for project, framework in FRAMEWORK.items():
        wheels = list(pinned_wheels(project))
        found = sum(wheel.pinned in map(Version, wheel.fits) for wheel in wheels)
        widths = Counter(min(len(minors(wheel.fits)), 3) for wheel in wheels)
        print(f"| {project} | {len(wheels)} | {found} |", *(f"{widths[n]} |" for n in (1, 2, 3)))
        for wheel in reversed(wheels):
            first, last = minor(wheel.fits[0]), minor(wheel.fits[-1])
            fits = first if first == last else f"{first} to {last}"
            rows[framework, Version(minor(wheel.pinned))][project] = f"{wheel.version} | {fits}"
    for framework in ("torch", "tensorflow"):
        projects = [project for project in FRAMEWORK if FRAMEWORK[project] == framework]
        print(f"\n| Pinned {framework} |", *(f"{name} | `built_for` |" for name in projects))
        print("|---" * (1 + 2 * len(projects)) + "|")
        for (name, pinned), cells in sorted(rows.items()):
            if name == framework:
                print(f"| {pinned} |", *(f"{cells.get(one, ' | ')} |" for one in projects))


if __name__ == "__main__":
    print_tables()
