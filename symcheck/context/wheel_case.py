"""One wheel under audit: what it holds, what it promises, and who may supply the rest."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from symcheck.context.packaged import folders_searched
from symcheck.context.session import Session
from symcheck.errors import DamagedError
from symcheck.formats.header import Header, Identity
from symcheck.formats.image import Image
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_library_name, name_asked_for
from symcheck.frameworks import nvidia
from symcheck.frameworks.base import Framework
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import Distribution, canonical_name
from symcheck.packages.module_names import name_stem
from symcheck.packages.tags import PlatformTag
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheelhouse import Wheelhouse
from symcheck.platforms.platform import WheelPolicy
from symcheck.platforms.registry import platform_named
from symcheck.targets.c_api import is_catalogued
from symcheck.targets.target import Target
from symcheck.targets.wheels import build_of, suits, usual_policy

if TYPE_CHECKING:
    from packaging.requirements import Requirement

    from symcheck.context.wheel_imports import PackageImports

_PROCESSORS = re.compile(r"x86_64|i686|arm64|aarch64|armv7l|ppc.*|s390x|riscv64|mips|loongarch64")


class WheelCase:
    """A wheel under audit. The session's target has it installed, and `given` does not."""

    def __init__(
        self,
        session: Session,
        wheel: Wheel,
        excluded: Sequence[str],
        given: Target,
        house: Wheelhouse,
    ) -> None:
        self.given, self.house = given, house
        self.session, self.wheel, self.tags = session, wheel, wheel.tags
        self.target, self._excluded = session.target, excluded
        self.platform = self.target.platform
        if self.tags.machines and self.tags.format is not self.platform.format:  # no stand-in
            self.platform = platform_named(self.tags.machines[0].family)
        self.site = self.target.import_path.site_packages[0]
        prefix = self.target.tree.real_path(self.target.prefix)
        binaries = (name for name in wheel.binaries if not wheel.is_cargo(name))
        self.paths = {name: wheel.destination(name, self.site, prefix) for name in binaries}
        record = f"{self.site}/{wheel.info_folder}"
        self.distribution = Distribution(wheel.name, wheel.version, record, self.target.tree)

    @cached_property
    def headers(self) -> dict[str, Header]:
        """The headers of its programs and shared objects, by member. GPU code is left out."""
        return {
            name: header
            for name, path in self.paths.items()
            if (header := self.target.header(path)).is_linked and header.format is self.tags.format
            if _PROCESSORS.fullmatch(architecture_of(header))
        }

    @cached_property
    def images(self) -> dict[str, Image]:
        """The dynamically linked members for the tag's machine, by name."""
        found = {}
        for name, header in self.headers.items():
            if architecture_of(header) == self.architecture:
                try:
                    found[name] = self.target.reader.parse(header)
                except DamagedError:  # static, or else the load will say so
                    continue
        return found

    @cached_property
    def libraries(self) -> dict[str, Image]:
        return {n: b for n, b in self.images.items() if is_library_name(posixpath.basename(n))}

    @property
    def architecture(self) -> str:
        return self.tag.architecture if self.tag else self.target.system.processor.architecture

    @cached_property
    def tag(self) -> PlatformTag | None:
        """The oldest platform tag, for the target's processor if the wheel has several."""
        own = (tag for tag in self.tags.machines if tag.processor == self.target.system.processor)
        return next(own, next(iter(self.tags.machines), None))

    @cached_property
    def dependencies(self) -> Dependencies:
        return self._dependencies_on(self.target)

    @property
    def is_for_known_system(self) -> bool:
        return bool(self.tags.machines) or self.tags.is_for_any_machine

    @property
    def can_be_loaded(self) -> bool:
        """Whether the target, or what stands in for it, is one that the wheel is for."""
        return suits(self.target, self.tags)

    @property
    def has_verdict(self) -> bool:
        """Whether the load is conclusive, or the wheel has no binaries."""
        if not self.can_be_loaded:
            return self.is_for_known_system and not self.paths
        build = build_of(self.target.interpreter)
        return not (self.target.stands_in_for and self.paths) or is_catalogued(build)

    @property
    def promise(self) -> WheelPolicy | None:
        """The policy of the oldest platform tag, or None if that tag promises nothing."""
        return self._policy if any(tag.libc for tag in self.tags.machines) else None

    @property
    def package_imports(self) -> "PackageImports":
        return self.imports_by_python[0]

    @cached_property
    def imports_by_python(self) -> "list[PackageImports]":
        """The imports on the target Python, and on the oldest and newest that the wheel admits."""
        from symcheck.context.fresh_install import FreshInstall
        from symcheck.context.wheel_imports import PackageImports, on_each_python
        from symcheck.context.wheel_sources import WheelSources

        sources, found = WheelSources(self.wheel), []
        for target in on_each_python(self.target, self.wheel):
            session = self.session if target is self.target else Session(target)
            needs = self._dependencies_on(target)
            install = FreshInstall(target, self.distribution, needs)
            found.append(PackageImports(session, sources, needs, install))
        return found

    def _dependencies_on(self, target: Target) -> Dependencies:
        machine = self.platform.machine_names.get(self.architecture, self.architecture)
        markers = target.markers | {"platform_machine": machine}
        return Dependencies(self.distribution, self._installed_as, markers)

    @cached_property
    def framework_users(self) -> dict[type[Framework], set[str]]:
        """The members that are built against each framework."""
        readable = {
            name: image for name, image in self.libraries.items() if image.required_imports()
        }
        return {kind: {n for n, i in readable.items() if kind.claims(i)} for kind in FRAMEWORKS}

    def defines(self, name: str) -> bool:
        return any(image.exports.defines(name) for image in self.libraries.values())

    def holds(self, header: Header) -> bool:
        return header.identity in self._identities

    def ships(self, name: str) -> bool:
        return name_asked_for(name) in self._shipped

    def is_standard(self, name: str) -> bool:
        """Whether every system that the wheel is for has that library."""
        return bool(self._policy and self._policy.has_library(name))

    def is_assumed(self, name: str) -> bool:
        """Whether a library is the system's, and its symbols are assumed to exist."""
        is_other = self.tags.format is not Format.ELF and self.is_standard(name)
        return is_other and not self.platform.libraries.is_python(name)

    def is_expected(self, name: str) -> bool:
        """Whether users knowingly supply a library: a GPU driver, or an excluded one."""
        base = posixpath.basename(name)
        return nvidia.is_driver(base) or any(
            fnmatchcase(base, name_asked_for(glob)) for glob in self._excluded
        )

    def is_of_dependency(self, name: str) -> bool:
        return name_asked_for(name) in self._of_dependencies

    def absent_suppliers(self, name: str) -> "list[Requirement]":
        """Return the absent requirements and extras whose names suggest a library."""
        absent = (*self.dependencies.absent, *self.dependencies.absent_optional)
        is_own = self.ships(name) and not nvidia.family(name)  # a vendored CUDA is rarely the one
        tops = set(map(canonical_name, self.folders_searched_for(name))) if absent else set()
        return [
            found
            for found in (() if is_own else absent)
            if evidently_supplies(found, name) or canonical_name(found.name) in tops
        ]

    def folders_searched_for(self, name: str) -> set[str]:
        """The top folders of site-packages in which the members that need the library look."""
        users = ((self.paths[member], b) for member, b in self.images.items() if name in b.needed)
        return {
            top
            for path, b in users
            for top in folders_searched(b, posixpath.dirname(path), self.site)
        }

    def is_declared(self, name: str) -> bool:
        """Whether a requirement, installed or not, evidently brings that library."""
        if self.is_of_dependency(name) or self.absent_suppliers(name):
            return True
        stated = (*self.dependencies.direct, *self.dependencies.optional)
        return any(evidently_supplies(found, name) for found in stated if framework_required(found))

    def requirements_on(self, kind: type[Framework]) -> "list[Requirement]":
        direct = [found for found in self.dependencies.direct if framework_required(found) is kind]
        return direct or [r for r in self.dependencies.optional if framework_required(r) is kind]

    def _installed_as(self, name: str) -> Distribution | None:
        """Return an installed distribution. A framework counts under any of its names."""
        frameworks = self.session.simulator.frameworks.values()
        others = (f.distribution for f in frameworks if re.fullmatch(f.distribution_names, name))
        return self.target.installed.get(name) or next(others, None)

    @cached_property
    def _policy(self) -> WheelPolicy | None:
        return usual_policy(self.platform, self.tags, self.architecture)

    @cached_property
    def _identities(self) -> set[Identity]:
        return {header.identity for header in self.headers.values()}

    @cached_property
    def _shipped(self) -> set[str]:
        sonames = filter(None, (image.name for image in self.images.values()))
        return {*self._file_names, *sonames}

    @cached_property
    def _file_names(self) -> set[str]:
        return set(map(name_asked_for, self.paths))

    @cached_property
    def _of_dependencies(self) -> set[str]:
        present = self.dependencies.present
        return {name_asked_for(path) for found in present for path in found.libraries}


def architecture_of(header: Header) -> str:
    return header.processor.architecture if header.processor else ""


def framework_required(requirement: "Requirement") -> type[Framework] | None:
    name = canonical_name(requirement.name)
    return next((kind for kind in FRAMEWORKS if re.fullmatch(kind.distribution_names, name)), None)


def evidently_supplies(requirement: "Requirement", library: str) -> bool:
    """Whether a requirement's name suggests that it has the library."""
    name, library = canonical_name(requirement.name), posixpath.basename(library)
    family = nvidia.family(library)
    if kind := framework_required(requirement):
        return kind.has_library(library) or bool(family) or library.startswith("libgomp")
    if family:
        return name.startswith((f"nvidia-{nvidia.WHEELS[family]}", "cuda-toolkit"))
    stem = name_stem(re.split(r"[-_.]", library)[0])
    return bool(stem) and stem in map(name_stem, name.split("-"))
