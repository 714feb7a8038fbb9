"""pip and uv as child processes. Each takes only wheels, and reads the user's own settings."""

import importlib.util
import json
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from symcheck.catalogue.history import numbers
from symcheck.errors import FetchError
from symcheck.fetching.destination import Destination
from symcheck.fetching.workspace import Finished, Workspace
from symcheck.host.paths import native
from symcheck.packages.distributions import canonical_name

_WHEELS_ONLY = ("--only-binary", ":all:")
_FIRST_PIP_WITH_REPORT = (22, 2)
# `--only-binary` does not hold for a requirement with a URL. pip starts every build with
# `sys.executable`, so without one it can build nothing.
# Its `--platform` leaves the markers as this machine's, so those are replaced too.
_START_PIP = """
import importlib.machinery, importlib.util, json, os, runpy, sys
runner, markers = sys.argv[1], json.loads(sys.argv[2])
sys.argv[:3], sys.executable = [runner], runner + '.none'
if markers:
    folder = os.path.dirname(os.path.dirname(runner))
    spec = importlib.machinery.PathFinder.find_spec('pip', [folder])
    sys.modules['pip'] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules['pip'])
    from pip._vendor.packaging import markers as module
    own = module.default_environment()
    module.default_environment = lambda: {**own, **markers}
runpy.run_path(runner, run_name='__main__')
"""
# Why pip could not read a page. An index answers 404 for a name that it does not have.
_PIP_FAILURE = (
    r"(?:Could not fetch URL|connection broken by).*?"
    r"(?:\[(?:Errno -?\d+|SSL: \w+)\] ([^'(]+)|(timed out)"
    r"|\b(40[13]|5\d\d) (?:Client|Server|error))"
)
_UV_FAILURE = r"\b(?:40[13]|5\d\d) [A-Z][a-zA-Z ]+|network was disabled"


class Installer(Protocol):
    def versions(self, name: str, specifier: str, *, lowest: bool) -> list[str]:
        """Return versions that have a wheel, with at least the lowest or highest that fits."""

    def resolve(self, requirements: Sequence[str], constraints: Sequence[str]) -> list[str]:
        """Return the pins that an install would bring, or none if there is no solution."""

    def download(self, name: str, version: str) -> Path | None:
        """Return a release's wheel, which lasts until the next command."""


class Pip:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lists = workspace, dict[str, list[str]]()

    def versions(self, name: str, specifier: str, *, lowest: bool) -> list[str]:
        if name not in self._lists:
            output = self._run("index", "versions", name, is_counted=False).output
            self._lists[name] = "".join(re.findall("Available versions: (.*)", output)).split(", ")
        return self._lists[name]

    def resolve(self, requirements: Sequence[str], constraints: Sequence[str]) -> list[str]:
        report, held = self._workspace.folder / "report", self._workspace.write("held", constraints)
        words = ("--dry-run", "--no-user", "--report", str(report), "-c", held, *requirements)
        if self._run("install", *words).status:
            return []
        found = (one["metadata"] for one in json.loads(report.read_bytes())["install"])
        return [f"{canonical_name(one['name'])}=={one['version']}" for one in found]

    def download(self, name: str, version: str) -> Path | None:
        folder = self._workspace.downloads / "wheel"
        self._run("download", "--no-deps", "--dest", str(folder), f"{name}=={version}")
        return next(folder.glob("*.whl"), None)

    def versions_with_sources(self, name: str, *words: str) -> list[str]:
        """Return the versions that have a fitting wheel or an sdist. Nothing is downloaded."""
        done = self._run("index", "versions", "--pre", name, *words, is_counted=False, kinds=())
        return re.findall(r"[^\s,]+", "".join(re.findall("Available versions: (.*)", done.output)))

    def files_for(self, wanted: str, markers: Mapping[str, str], *words: str) -> list[str] | None:
        """Return the wheels' URLs for a requirements file; None if there is no solution."""
        report, nowhere = self._workspace.folder / "report", str(self._workspace.downloads / "none")
        fresh = ("--dry-run", "--no-user", "--ignore-installed", "--target", nowhere)
        done = self._run(
            "install", *fresh, "--report", str(report), "-r", wanted, *words, markers=markers
        )
        if done.status:
            return None
        files = (one["download_info"] for one in json.loads(report.read_bytes())["install"])
        hashes = ((one["url"], one.get("archive_info", {}).get("hash")) for one in files)
        return [f"{url}#{digest}" if digest else url for url, digest in hashes]

    def download_files(self, wanted: str, *options: str) -> Path:
        """Download the URLs in a file, into a folder that lasts until the next command."""
        folder = self._workspace.downloads / "wheels"
        words = ("--no-deps", "--ignore-requires-python", "--dest", str(folder), *options)
        if (done := self._run("download", *words, "-r", wanted)).status:
            reason = "a hash differs" if "HASHES" in done.errors else done.complaint
            raise FetchError(f"pip cannot download a wheel ({reason})")
        return folder

    @cached_property
    def _program(self) -> str:
        """The file that starts pip: the target's if it is new enough, and else ours."""
        target, ours = self._workspace.target, importlib.util.find_spec("pip")
        listed, folder = target.installed.get("pip"), target.find_module("pip")
        is_new = listed and numbers(listed.version) >= _FIRST_PIP_WITH_REPORT
        folders = [native(folder)] if is_new and folder else []
        folders += (ours and ours.submodule_search_locations) or ()
        for path in (Path(folder, "__pip-runner__.py") for folder in folders):
            if path.is_file():
                return str(path)
        raise FetchError("it takes pip 22.2 or later, and there is none")

    def _run(
        self,
        *words: str,
        is_counted: bool = True,
        markers: Mapping[str, str] | None = None,
        kinds: Sequence[str] = _WHEELS_ONLY,
    ) -> Finished:
        is_targets = self._program.startswith(native(self._workspace.target.prefix))
        start = (self._workspace.python, "-IB" if is_targets else "-I", "-c", _START_PIP)
        quiet = ("--no-input", "--no-color", "--no-cache-dir", "--disable-pip-version-check")
        command = (
            *start,
            self._program,
            json.dumps(markers),
            *words,
            *quiet,
            "--retries=1",
            *kinds,
        )
        done = self._workspace.run(command, is_counted=is_counted)
        if done.status and words[0] != "install" and not re.search(_PIP_FAILURE, done.errors):
            # Only its full log tells an index that refuses from one that has no such release.
            done = self._workspace.run((*command, "-vv"), is_counted=is_counted)
        if done.status and (failure := re.search(_PIP_FAILURE, done.errors + done.output)):
            reason = failure[1] or failure[2] or f"HTTP status {failure[3]}"
            raise FetchError(f"pip cannot reach its index ({reason.strip()})")
        if done.status and "ERROR:" not in done.errors:
            raise FetchError(f"pip does not run: {done.complaint}")
        return done


class Uv:
    """uv has no list of releases and no download, so it resolves one name, and unpacks."""

    def __init__(self, workspace: Workspace, program: str, project: str) -> None:
        self._workspace, self._program, self._project = workspace, program, project

    def versions(self, name: str, specifier: str, *, lowest: bool) -> list[str]:
        wanted = self._workspace.write("wanted.in", [name + specifier])
        order = ("--resolution", "lowest" if lowest else "highest", "--prerelease", "disallow")
        done = self._compile(wanted, "--no-deps", *order)
        return re.findall(r"(?m)^[\w.-]+==([\w.+!]+)", done.output)

    def resolve(self, requirements: Sequence[str], constraints: Sequence[str]) -> list[str]:
        held = self._workspace.write("held", constraints)
        done = self._run("install", "--no-cache", "--dry-run", "-c", held, *requirements)
        return re.findall(r"(?m)^ \+ ([\w.-]+==[\w.+!]+)$", done.errors)

    def download(self, name: str, version: str) -> Path | None:
        prefix = self._workspace.downloads / "prefix"
        place = ("--no-cache", "--prefix", str(prefix), "--link-mode=hardlink")
        if self._run("install", *place, "--no-deps", f"{name}=={version}").status:
            return None
        site, wheel = next(prefix.rglob("site-packages")), prefix.with_name("wheel")
        data = f"{name.replace('-', '_')}-{version}.data/data"
        with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
            for path in filter(Path.is_file, prefix.rglob("*")):
                inside = path.is_relative_to(site)
                archive.write(
                    path, path.relative_to(site) if inside else data / path.relative_to(prefix)
                )
        return wheel

    def locks(self, wanted: str, destination: Destination, *words: str) -> Iterator[str]:
        """Yield each solution for a requirements file as a `pylock.toml`, the best first."""
        for options in destination.uv_attempts:
            done = self._compile(
                wanted, "--format=pylock.toml", *words, *options, variables=destination.uv_variables
            )
            if not done.status:
                yield done.output

    def would_build(self, wanted: str, destination: Destination) -> bool:
        """Whether a file's requirement is refused only because it has an sdist and no wheel."""
        options, variables = destination.uv_attempts[-1], destination.uv_variables
        errors = self._compile(wanted, "--no-deps", *options, variables=variables).errors
        return bool(re.search(r"no\s+usable\s+wheels", errors))

    def _compile(self, wanted: str, *words: str, variables: Mapping[str, str] = {}) -> Finished:
        cache = str(self._workspace.folder / "uv")
        return self._run("compile", wanted, "--cache-dir", cache, *words, variables=variables)

    def _run(self, verb: str, *words: str, variables: Mapping[str, str] = {}) -> Finished:
        place = ("--python", self._workspace.python, "--color=never", "--no-progress")
        command = (self._program, "pip", verb, *words, *place, *_WHEELS_ONLY)
        done = self._workspace.run(
            command, self._project, is_counted=verb == "install", added=variables
        )
        failure = re.search(_UV_FAILURE, done.errors)
        if done.status and (failure or "Failed to fetch" in done.errors):
            reason = failure[0].strip() if failure else done.complaint.partition(": ")[2]
            raise FetchError(f"uv cannot reach its index ({reason})")
        if done.status > 1:  # 1 is for requirements that have no solution
            raise FetchError(f"uv has failed: {done.complaint}")
        return done


def installer_for(workspace: Workspace, tool: str, project: str) -> Installer:
    """Return the tool that made the environment, or pip if that is not on PATH."""
    uv = shutil.which("uv", path=workspace.target.variables.get("PATH")) if tool == "uv" else None
    return Uv(workspace, uv, project) if uv else Pip(workspace)
