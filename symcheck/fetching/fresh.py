"""Fetches what an install into a new environment would bring, for this machine or another."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import InvalidRequirement, Requirement

from symcheck.errors import FetchError
from symcheck.fetching.destination import Destination
from symcheck.fetching.installers import Pip, Uv, installer_for
from symcheck.fetching.lock_files import Selection, select
from symcheck.fetching.workspace import Workspace
from symcheck.host.downloads import Downloads
from symcheck.host.paths import ours
from symcheck.host.scratch import scratch_folder
from symcheck.packages.distributions import project_in
from symcheck.packages.urls import file_name_in, redact
from symcheck.targets.target import Target
from symcheck.targets.wheels import with_wheels
from symcheck.wording import count, listing

Resolve = Callable[[Sequence[str]], list[str] | None]


class FreshIndex:
    """Resolves with the user's own tool, and downloads with pip. Methods may raise FetchError."""

    def __init__(self, workspace: Workspace, tool: str, announce: Callable[[str], None]) -> None:
        self._workspace, self._announce = workspace, announce
        self._installer, self._pip = installer_for(workspace, tool, ""), Pip(workspace)
        self.downloads = Downloads("by URL", str(workspace.folder))
        self._answers: dict[str, list[str] | None] = {}

    def select(
        self, wanted: Sequence[str], destination: Destination, options: Sequence[str] = ()
    ) -> tuple[Selection, bool]:
        """Return the wheels for some requirements, and whether the installer found a solution.

        Without one, they are the requirements' own wheels alone.
        """
        self._announce(f"resolving {listing(map(redact, wanted))} for {destination}")
        resolve = partial(self._resolve, destination, options)
        if (urls := resolve(wanted, with_requirements=True)) is not None:
            return Selection(urls, [], []), True
        wanted = _one_for_each_project(wanted, destination)
        own, lacking = _one_by_one(partial(resolve, with_requirements=False), wanted)
        rest = [line for line in wanted if line not in lacking]
        urls = resolve(rest, with_requirements=True) if lacking and rest else None
        sources = [line for line in lacking if self.has_source(line, destination, options)]
        refusals = [f"no release fits `{redact(line)}`" for line in lacking if line not in sources]
        return Selection(urls or own, list(map(redact, sources)), refusals), bool(urls or not rest)

    def release(self, requirement: str, destination: Destination) -> dict[str, str]:
        """Fetch the best wheel for a requirement alone, if it has one. See `fetch`."""
        self._announce(f"looking for {requirement} for {destination}")
        urls = self._resolve(destination, (), [requirement], with_requirements=False)
        return self.fetch(urls or (), destination)

    def fetch(
        self, urls: Sequence[str], destination: Destination, options: Sequence[str] = ()
    ) -> dict[str, str]:
        """Return the file that holds each wheel, by the wheel's name."""
        paths = {url: _local(url) or self.downloads.wheel(url) for url in urls}
        if missing := [url for url in urls if not paths[url]]:
            self._announce(f"fetching {count(len(missing), 'wheel')}")
            wanted = self._workspace.write("urls", [*options, *missing])
            folder = self._pip.download_files(wanted, *destination.pip_options)
            try:
                paths |= {
                    u: self.downloads.keep_wheel(u, str(folder / file_name_in(u))) for u in missing
                }
            except OSError as error:
                raise FetchError(f"cannot keep a download: {error.strerror}") from None
        return {file_name_in(url): ours(path or "") for url, path in paths.items()}

    def _resolve(
        self,
        destination: Destination,
        options: Sequence[str],
        wanted: Sequence[str],
        *,
        with_requirements: bool,
    ) -> list[str] | None:
        # URLs may hold credentials, so these answers never go to the disk.
        key = json.dumps([destination, options, wanted, with_requirements])
        if key not in self._answers:
            words = ["--no-deps"] * (not with_requirements)
            path = self._workspace.write("wanted.in", [*options, *wanted])
            if isinstance(self._installer, Uv):
                locks = self._installer.locks(path, destination, *words)
                found = (
                    select("uv's answer", one, self._workspace.folder, destination) for one in locks
                )
                self._answers[key] = next((one.urls for one in found if not any(one[1:])), None)
            else:
                words += destination.pip_options
                self._answers[key] = self._pip.files_for(path, destination.markers, *words)
        return self._answers[key]

    def has_source(self, line: str, destination: Destination, options: Sequence[str] = ()) -> bool:
        """Whether the index may have an sdist for a requirement."""
        wanted = _parsed(line)
        if wanted is None or wanted.url:
            return False
        if isinstance(self._installer, Uv):
            path = self._workspace.write("wanted.in", [*options, line])
            return self._installer.would_build(path, destination)
        if not all(option.startswith(("-c", "--constraint", "--pre")) for option in options):
            return True  # pip lists releases only for an index on its command line
        versions = self._pip.versions_with_sources(wanted.name, *destination.pip_options)
        return any(wanted.specifier.filter(versions, prereleases=True))


def _parsed(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def _one_for_each_project(lines: Sequence[str], destination: Destination) -> list[str]:
    """Return the lines that hold for the destination, with those on one project merged."""
    merged: dict[str, Requirement] = {}
    others = []
    for line in lines:
        if (one := _parsed(line)) is None or one.url:
            others.append(line)
        elif not one.marker or one.marker.evaluate({**destination.markers, "extra": ""}):
            first = merged.setdefault(project_in(line), one)
            first.specifier &= one.specifier
            first.extras, first.marker = first.extras | one.extras, None
    return [*map(str, merged.values()), *others]


def _one_by_one(resolve: Resolve, wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the requirements' wheels, and the requirements without one, by halving the list."""
    if (urls := resolve(wanted)) is not None:
        return urls, []
    if len(wanted) <= 1:
        return [], list(wanted)
    half = len(wanted) // 2
    first, second = _one_by_one(resolve, wanted[:half]), _one_by_one(resolve, wanted[half:])
    return first[0] + second[0], first[1] + second[1]


def _local(url: str) -> str | None:
    return url2pathname(urlsplit(url).path) if url.startswith("file:") else None


@contextmanager
def open_fresh_index(
    user: Target, tool: str, megabytes: int, announce: Callable[[str], None]
) -> Iterator[FreshIndex]:
    """Yield the index that the user's environment is set up for. pip runs on our own Python."""
    bare = with_wheels(user, [], alone=True)
    bare = replace(bare, interpreter=user.interpreter._replace(path=ours(sys.executable)))
    with scratch_folder() as folder:
        index = FreshIndex(Workspace(bare, folder, megabytes), tool, announce)
        try:
            yield index
        finally:
            index.downloads.trim()
