"""What a wheel or a file holds and needs. Its fields are the keys of its JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from symcheck.report.types import BuiltFor

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Inventory:
    """The contents of a wheel or shared object, and its needs of users' machines."""

    path: str
    # From a wheel's name and metadata.
    name: str | None = None
    version: str | None = None
    tags: str | None = None
    requires_python: str | None = None
    # None if it has no Linux binary. All that follows is empty then.
    architecture: str | None = None
    modules: tuple[str, ...] = ()
    bundled: Mapping[str, int] = field(default_factory=dict, hash=False)  # each library's size
    outside: tuple[str, ...] = ()
    unpromised: tuple[str, ...] = ()  # those outside libraries that its tag does not promise
    lowest_tag: str | None = None
    # Each symbol version or library that the tag below lacks, with the symbols taken from it.
    lowest_tag_set_by: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    cxx11_abi: tuple[int, ...] = ()
    stable_abi: str | None = None
    gpu_architectures: tuple[str, ...] = ()
    built_for: tuple[BuiltFor, ...] = ()
    # The Visual C++ runtime that each module needs, if newer than 2015's. None if not recorded.
    msvc_runtime: Mapping[str, str] | None = field(default=None, hash=False)

    def to_dict(self) -> dict[str, Any]:
        lists = {key: list(value) for key, value in vars(self).items() if isinstance(value, tuple)}
        nested = {
            "bundled": dict(self.bundled),
            "lowest_tag_set_by": {k: list(names) for k, names in self.lowest_tag_set_by.items()},
            "built_for": [
                {"package": package, "releases": list(releases)}
                for package, releases in self.built_for
            ],
        }
        return vars(self) | lists | nested


def as_saved(inventories: Iterable[Inventory]) -> dict[str, Any]:
    """Return the JSON that `show --format json` prints, and `--since` reads."""
    return {"schema": SCHEMA_VERSION, "inventory": [one.to_dict() for one in inventories]}
