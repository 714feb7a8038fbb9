"""Asks the package indexes which releases exist, and picks one archive to read for each."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from tools.catalogue.origins import Origin

TIMEOUT = 120


@dataclass(frozen=True)
class Archive:
    name: str
    url: str
    sha256: str
    size: int


@dataclass(frozen=True)
class Source:
    version: str
    archive: Archive
    distributions: tuple[str, ...]
    conda: tuple[str, ...]
    pythons: tuple[str, ...]


def find_sources(origin: Origin) -> list[Source]:
    """Every final release for Linux on x86-64, oldest first."""
    archives: dict[Version, Archive] = {}
    pip: dict[Version, list[str]] = defaultdict(list)
    conda: dict[Version, list[str]] = defaultdict(list)
    pythons: dict[Version, set[str]] = defaultdict(set)
    for project in origin.pip:
        for version, wheels in find_wheels(project).items():
            archives.setdefault(version, wheels[0])
            pip[version].append(project)
            pythons[version].update(filter(None, map(_python_of, wheels)))
    for project in origin.conda:
        for full_version, archive in _conda_packages(project, origin.conda_builds):
            version = Version(".".join(full_version.split(".")[: origin.conda_parts]))
            archives.setdefault(version, archive)
            conda[version].append(f"{project}={full_version}")
    return [
        Source(
            str(version),
            archives[version],
            tuple(sorted(pip[version])),
            tuple(conda[version]),
            tuple(sorted(pythons[version], key=Version)),
        )
        for version in sorted(archives)
        if version >= Version(origin.oldest) and not version.is_prerelease
    ]


@cache
def _index_url() -> str:
    """pip's help shows the index in force, whether it was configured or is pip's default."""
    usage = subprocess.check_output(
        [sys.executable, "-m", "pip", "download", "--help"],
        env={**os.environ, "COLUMNS": "999"},
        text=True,
    )
    found = re.search(r"--index-url.*?\(default:? (\S+)\)", usage)
    if not found:
        raise ValueError("pip does not say which index it uses")
    return found[1].rstrip("/")


def project_files(project: str) -> list[Archive]:
    page = f"{_index_url()}/{project}/"
    request = Request(page, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    with urlopen(request, timeout=TIMEOUT) as response:
        files = json.load(response)["files"]
    return [
        Archive(one["filename"], urljoin(page, one["url"]), one["hashes"]["sha256"], one["size"])
        for one in files
    ]


def find_wheels(project: str) -> dict[Version, list[Archive]]:
    """Each version's wheels for Linux on x86-64, the one to read first."""
    wheels = defaultdict(list)
    for archive in project_files(project):
        if re.search(r"manylinux\w+_x86_64\.whl$", archive.name):
            wheels[parse_wheel_filename(archive.name)[1]].append(archive)
    return {v: sorted(found, key=_wheel_preference, reverse=True) for v, found in wheels.items()}


def _python_of(wheel: Archive) -> str:
    tag = re.search(r"-cp(\d)(\d+)-", wheel.name)
    return f"{tag[1]}.{tag[2]}" if tag else ""


def _wheel_preference(wheel: Archive) -> tuple[bool, Version, str]:
    free_threaded = re.search(r"-cp\d+t-", wheel.name)
    return not free_threaded, Version(_python_of(wheel) or "0"), wheel.name


def _conda_packages(project: str, pattern: str) -> Iterator[tuple[str, Archive]]:
    """One build of each version; zstd ones where possible, since bzip2 is ten times slower."""
    search = ["micromamba", "search", "--json", "--override-channels", "-c", "conda-forge"]
    found = json.loads(subprocess.check_output([*search, "--platform", "linux-64", project]))
    builds = sorted(
        found["result"]["pkgs"],
        key=lambda build: (build["fn"].endswith(".conda"), build["build_number"], build["fn"]),
    )
    best = {b["version"]: b for b in builds if re.match(pattern, b["build"])}
    for version, build in best.items():
        try:
            if Version(version).is_prerelease:
                continue
        except InvalidVersion:
            continue
        yield version, Archive(build["fn"], build["url"], build["sha256"], build["size"])
