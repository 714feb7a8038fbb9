"""What manylinux and musllinux let a wheel expect of the system, from auditwheel's data."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from symcheck.errors import InputError
from symcheck.platforms.linux.libraries import GLIBC

if TYPE_CHECKING:
    from symcheck.packages.tags import PlatformTag


class Policy(NamedTuple):
    tag: str
    libc: tuple[int, ...]
    libraries: frozenset[str]
    versions: Mapping[str, frozenset[str]]  # GLIBCXX: 3.4, 3.4.1 and so on
    banned: Mapping[str, frozenset[str]]  # symbols that only some builds of a library export

    def has_library(self, name: str) -> bool:
        listed = "libc.so" if re.fullmatch(r"libc\.musl-\w+\.so\.1", name) else name
        return listed in self.libraries or bool(re.match(r"ld-linux|ld64\.so|ld-musl-", name))

    def has_version(self, version: str) -> bool:
        family, _, number = version.partition("_")
        if family not in self.versions or number in self.versions[family]:
            return True
        # A tag may name any glibc, and the data has only those of well-known distributions.
        found = re.fullmatch(r"(\d{1,4})\.(\d{1,4})", GLIBC.release_of(version))
        return bool(found and (int(found[1]), int(found[2])) <= self.libc)

    def banned_with(self, libraries: Iterable[str]) -> set[str]:
        return {name for library in libraries for name in self.banned.get(library, ())}


def policies(platform: "PlatformTag") -> tuple[Policy, ...]:
    """Return the policies of a tag's family and machine, oldest first."""
    return _read(platform.family, platform.architecture) if platform.libc else ()


def policy_for(platform: "PlatformTag") -> Policy | None:
    """Return a tag's policy. One between two gets the later's libraries, but its own glibc."""
    known = policies(platform)
    if not known:
        return None
    policy = next((found for found in known if found.libc >= platform.libc), known[-1])
    if policy.libc == platform.libc:
        return policy._replace(tag=platform.tag)
    earlier = [found for found in known if found.libc < platform.libc]
    last = earlier[-1].versions.get("GLIBC", frozenset()) if earlier else None
    glibc = _three_part_glibc_versions(policy) if last is None else last
    # Nothing is known of the C++ runtime in a distribution that is newer than the data.
    others = policy.versions if policy.libc > platform.libc else {}
    return policy._replace(
        tag=platform.tag, libc=platform.libc, versions={**others, "GLIBC": glibc}
    )


def usual_policy(platform: "PlatformTag") -> Policy | None:
    """Return a tag's policy, or the newest manylinux one for a tag that promises nothing."""
    newest = platform._replace(family="manylinux", libc=(99, 0))
    return policy_for(platform if platform.libc else newest)


def _three_part_glibc_versions(policy: Policy) -> frozenset[str]:
    return frozenset(number for number in policy.versions.get("GLIBC", ()) if number.count(".") > 1)


@cache
def _read(family: str, architecture: str) -> tuple[Policy, ...]:
    import json
    from importlib.util import find_spec

    package = find_spec("auditwheel")  # found, but not imported: that takes a third of a second
    try:
        folder = os.path.dirname(package.origin or "") if package else "auditwheel"
        with open(f"{folder}/policy/{family}-policy.json", "rb") as file:
            entries = json.load(file)
        found = [
            Policy(
                f"{entry['name']}_{architecture}",
                tuple(map(int, entry["name"].split("_")[1:])),
                frozenset(entry["lib_whitelist"]),
                {k: frozenset(v) for k, v in entry["symbol_versions"][architecture].items()},
                {k: frozenset(v) for k, v in entry["blacklist"].items()},
            )
            for entry in entries
            if architecture in entry["symbol_versions"]
        ]
    except (OSError, ValueError, LookupError) as error:
        raise InputError(f"cannot read auditwheel's {family} policy: {error}") from None
    return tuple(sorted(found, key=lambda policy: policy.libc))
