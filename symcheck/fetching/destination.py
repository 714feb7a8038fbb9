"""The Python and the machine that wheels are fetched for, in the terms of an installer."""

from collections.abc import Iterator
from typing import NamedTuple

from packaging.tags import Tag, compatible_tags, cpython_tags, mac_platforms

from symcheck.errors import FetchError
from symcheck.packages.tags import Build, PlatformTag
from symcheck.targets.stand_in import own_tag
from symcheck.targets.target import Target
from symcheck.targets.wheels import build_of

_LEGACY = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}
_GLIBCS_OF_UV = (17, 28, *range(31, 41))  # `uv help pip compile`, --python-platform
_UV_NAMES = {"arm64": "aarch64"}


class Destination(NamedTuple):
    tag: PlatformTag  # of the newest wheels that it takes
    build: Build
    markers: dict[str, str]

    @classmethod
    def of(cls, target: Target) -> "Destination":
        if (tag := own_tag(target)) is None:
            raise FetchError("no wheel's tag names this machine")
        python, markers = target.interpreter, target.markers
        if len(python.version) < 3:  # a stand-in is the latest release of its series
            markers["python_full_version"] = f"{python.series}.99"
        return cls(tag, build_of(python), markers)

    def __str__(self) -> str:
        return f"CPython {self.build.release} on {self.tag.tag}"

    @property
    def platforms(self) -> list[str]:
        """Every platform tag that it takes, the preferred first."""
        return list(self._platforms())

    @property
    def tags(self) -> list[Tag]:
        version, platforms = self.build.version, self.platforms
        own = cpython_tags(version, [str(self.build)], platforms)
        return [*own, *compatible_tags(version, str(self.build._replace(flags="")), platforms)]

    @property
    def pip_options(self) -> list[str]:
        python = f"--python-version={self.markers['python_full_version']}"
        return [python, f"--abi={self.build}", *(f"--platform={tag}" for tag in self.platforms)]

    @property
    def uv_attempts(self) -> list[list[str]]:
        """The options for uv, in the order to try them. It can name only some platforms.

        For any other, its answer for all platforms is right if the wheels fit. The nearest older
        platform may give older releases.
        """
        family, libc, machine = self.tag.family, self.tag.libc, self.tag.architecture
        glibc = max((minor for minor in _GLIBCS_OF_UV if (2, minor) <= libc), default=17)
        systems = {
            "win": "pc-windows-msvc",
            "macosx": "apple-darwin",
            "musllinux": "unknown-linux-musl",
        }
        name, system = _UV_NAMES.get(machine, machine), systems.get(family, f"manylinux_2_{glibc}")
        python = f"--python-version={self.markers['python_full_version']}"
        universal, nearest = [python, "--universal"], [python, f"--python-platform={name}-{system}"]
        if name not in ("x86_64", "aarch64") and family != "win":
            return [universal]
        is_exact = libc == {"manylinux": (2, glibc), "musllinux": (1, 2)}.get(family, libc)
        return [nearest] if is_exact and "t" not in self.build.flags else [universal, nearest]

    @property
    def uv_variables(self) -> dict[str, str]:
        release = ".".join(map(str, self.tag.libc))
        return {"MACOSX_DEPLOYMENT_TARGET": release} if self.tag.family == "macosx" else {}

    def _platforms(self) -> Iterator[str]:
        family, libc, machine = self.tag.family, self.tag.libc, self.tag.architecture
        if family == "macosx":
            yield from mac_platforms((libc[0], libc[1]), machine)
        elif family == "win":
            yield self.tag.tag
        else:
            for minor in range(libc[1], -1, -1):
                yield f"{family}_{libc[0]}_{minor}_{machine}"
                if family == "manylinux" and minor in _LEGACY:
                    yield f"{_LEGACY[minor]}_{machine}"
            yield f"linux_{machine}"
