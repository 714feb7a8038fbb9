"""The patched copy of a file or a wheel, in a scratch folder, seen as if it lay elsewhere."""

import os
import posixpath
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce

from symcheck.checks.core.file import check_file
from symcheck.checks.options import Options
from symcheck.checks.wheels.wheel import check_wheel, opened, supplied_with
from symcheck.context.session import Session
from symcheck.errors import DamagedError, InputError
from symcheck.host.layered_files import LayeredTree
from symcheck.packages.repacking import repack
from symcheck.packages.wheelhouse import open_wheelhouse
from symcheck.remedies.patching import Patch
from symcheck.report.types import Result
from symcheck.simulation.changes import EditSearchPath
from symcheck.simulation.scenario import rebuilt
from symcheck.targets.target import Target

Patches = Mapping[str, Sequence[Patch]]  # by the name of the file, or of the member


class PatchedCopy(ABC):
    def __init__(self, target: Target, path: str, options: Options, scratch: str) -> None:
        self.target, self.path, self.options = target, path, options
        self.scratch, self.copy = scratch, f"{scratch}/copy"

    def write(self, patches: Patches) -> None:
        """Make the copy from the original, as new files, since a reader may hold the last."""
        for name in os.listdir(self.scratch):
            os.remove(f"{self.scratch}/{name}")
        if patches:
            self._write_patched(patches)
        else:
            shutil.copyfile(self.path, self.copy)

    @abstractmethod
    def check(self, place: str) -> list[Result]: ...

    @abstractmethod
    def name_of(self, file: str, place: str) -> str | None:
        """Return the key in `patches` for a path, or None if that file is not ours to patch."""

    def moved(self, patch: Patch, output: str) -> Patch:
        """The patch that has the same effect on a copy that lies at `output`."""
        return patch

    @abstractmethod
    def _write_patched(self, patches: Patches) -> None: ...

    def _patch_file(self, name: str, source: str, patches: Sequence[Patch], output: str) -> None:
        try:
            reduce(rebuilt, patches, self.target.reader.read(source)).write_to(output)
        except DamagedError as error:
            raise InputError(f"{name}: it cannot be patched: {error}") from None


class FileCopy(PatchedCopy):
    def check(self, place: str) -> list[Result]:
        layer = posixpath.join(self._folder_of(place), posixpath.basename(place)), self.copy
        target = replace(self.target, tree=LayeredTree(layers=[layer]))
        with supplied_with(Session(target), self.options) as session:
            return [check_file(session, place, self.options)]

    def name_of(self, file: str, place: str) -> str | None:
        real = self.target.tree.real_path
        return posixpath.basename(self.path) if real(file) == real(place) else None

    def moved(self, patch: Patch, output: str) -> Patch:
        origin = self._folder_of(self.path)
        if origin == self._folder_of(output) or not isinstance(patch, EditSearchPath):
            return patch
        image = self.target.reader.read(self.path)
        folders = (posixpath.normpath(image.expand(entry, origin)) for entry in patch.add)
        return patch._replace(add=tuple(folders))

    def _write_patched(self, patches: Patches) -> None:
        (own,) = patches.values()
        self._patch_file(self.path, self.path, own, self.copy)

    def _folder_of(self, path: str) -> str:
        return self.target.tree.real_path(posixpath.dirname(path))


class WheelCopy(PatchedCopy):
    def check(self, place: str) -> list[Result]:
        errors: list[str] = []
        with open_wheelhouse(self.options.wheels) as house:
            house.offer_neighbours([self.path])
            house.hold({place: self.copy})
            results = check_wheel(Session(self.target), place, house, self.options, errors)
        if errors:
            raise InputError(errors[0])
        return results

    def name_of(self, file: str, place: str) -> str | None:
        return self._members.get(self.target.tree.absolute(file))

    @cached_property
    def _members(self) -> dict[str, str]:
        """The members' names, by the path at which each would be installed."""
        target, real = self.target, self.target.tree.real_path
        site, prefix = real(target.import_path.site_packages[0]), real(target.prefix)
        with opened(self.path) as wheel:
            return {wheel.destination(name, site, prefix): name for name in wheel.members}

    def _write_patched(self, patches: Patches) -> None:
        files = {name: f"{self.scratch}/{number}" for number, name in enumerate(patches)}
        with opened(self.path) as wheel:
            for name, file in files.items():
                source = wheel.archive.inflate(wheel.members[name])
                self._patch_file(f"{self.path}/{name}", source, patches[name], file)
            repack(wheel, files, self.copy)
