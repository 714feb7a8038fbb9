"""Turns the contents of an archive into what the catalogue keeps of them."""

import re
from collections import Counter
from collections.abc import Iterator

from symcheck.catalogue.ownership import OWNERS, outermost
from symcheck.catalogue.release import Release
from symcheck.catalogue.table import Place, key_of
from symcheck.symbols import string_abi
from tools.catalogue.extract import Contents, Library
from tools.catalogue.origins import ORIGINS
from tools.catalogue.sources import Source

_CUDA_SETTING = re.compile(r'#define TF_(CU[A-Z_]+)_VERSION "([.\d]+)"')
_CUDA_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse")


def describe(package: str, source: Source, contents: Contents) -> Release:
    libraries = [library.soname for library in _base_first(contents.libraries)]
    libraries += [name for name in contents.bundled if name not in libraries and source.pythons]
    needs = {name for library in contents.libraries for name in library.needed}
    needs |= _opened_at_run_time(contents.build_settings)
    versions = {version for library in contents.libraries for version in library.versions}
    mixed = source.version in ORIGINS[package].mixed_abi
    return Release(
        package,
        source.version,
        string_abi=None if mixed else _string_abi(package, contents),
        libraries=tuple(libraries),
        needs=tuple(sorted(needs.difference(libraries))),
        distributions=source.distributions,
        conda=source.conda,
        pythons=source.pythons,
        symbol_versions=tuple(sorted(versions)),
        source=source.archive.name,
        sha256=source.archive.sha256,
    )


class Keys:
    """Hashes the names worth keeping. Most recur in each release, and demangling is slow."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._keys: dict[str, int | None] = {}
        self._scopes: dict[str, bool] = {}

    def of(self, contents: Contents) -> Iterator[tuple[Place, int]]:
        for library in contents.libraries:
            unversioned = Place(library.soname)
            for export in library.exports:
                name, _, version = export.partition("@")
                if name not in self._keys:
                    self._keys[name] = key_of(name) if self._is_kept(name) else None
                if (key := self._keys[name]) is None:
                    continue
                if version:
                    yield Place(library.soname, version, string_abi(name) == 1), key
                else:
                    yield unversioned, key

    def _is_kept(self, name: str) -> bool:
        if self._package.startswith("cpython"):
            return name.startswith(("Py", "_Py", "PY_"))
        if owner := OWNERS.get(self._package):
            scope = outermost(name)
            if scope not in self._scopes:
                self._scopes[scope] = owner.owns(scope) or owner.bundles(scope)
            return self._scopes[scope]
        return True


def _base_first(libraries: list[Library]) -> list[Library]:
    """Where several export a name, prefer one that CPU builds have, and that others build on."""
    needs = {library.soname: set(library.needed) for library in libraries}

    def depth(soname: str) -> int:
        return 1 + max((depth(other) for other in needs[soname] & needs.keys()), default=0)

    def rank(library: Library) -> tuple[bool, int, str]:
        soname = library.soname
        return bool(re.search("_cuda|_gpu", soname)), depth(soname), soname

    return sorted(libraries, key=rank)


def _string_abi(package: str, contents: Contents) -> int | None:
    """By a vote of a sample, since a build in the old ABI may have stray names in the new."""
    if package not in ("torch", "tensorflow"):
        return None
    sample = (name for library in contents.libraries for name in library.exports[::20])
    votes = Counter(string_abi(name) for name in sample if OWNERS[package].owns(outermost(name)))
    return int(votes[1] > votes[0]) if votes[0] or votes[1] else None


def _opened_at_run_time(settings: str) -> set[str]:
    """The SONAMEs that TensorFlow puts together from the versions that it was configured with."""
    versions = {name.lower(): version for name, version in _CUDA_SETTING.findall(settings)}
    if "cudnn" not in versions:
        return set()
    common = versions.get("cuda_lib", versions["cuda"])
    return {
        f"libcudnn.so.{versions['cudnn']}",
        f"libcudart.so.{versions.get('cudart', versions['cuda'])}",
        *(f"lib{name}.so.{versions.get(name, common)}" for name in _CUDA_LIBRARIES),
    }
