"""What a file asks of the C or C++ runtime that the loaded one does not have."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from symcheck.context.file_case import Case
from symcheck.loading.failures import Failure, MissingVersion, Unresolved
from symcheck.loading.objects import Loaded


class Shortfall(NamedTuple):
    consumer: Loaded  # the first file that asks
    library: Loaded
    failures: list[Failure]
    versions: list[str]


def shortfalls(case: Case, package: str, libraries: str) -> Iterator[Shortfall]:
    """Yield what is missing from a runtime, given its catalogue name and its files' pattern."""
    objects = case.attempt.load.after.objects
    runtime = [loaded for loaded in objects if re.match(libraries, loaded.file_name)]
    asked = {
        f: found
        for f in case.pending
        if runtime and (found := _missing_runtime_version(case, package, runtime, f))
    }
    for failure, (library, _) in islice(asked.items(), 1):
        assert failure.consumer
        yield Shortfall(failure.consumer, library, list(asked), [v for _, v in asked.values()])


def _missing_runtime_version(
    case: Case, package: str, runtime: list[Loaded], failure: Failure
) -> tuple[Loaded, str] | None:
    """Return the runtime library and the version of it that a failure needs, if any."""
    if isinstance(failure, MissingVersion):
        return (failure.provider, failure.version) if failure.provider in runtime else None
    if not isinstance(failure, Unresolved):
        return None
    if version := failure.symbol.version:
        library = case.attempt.load.after.requested.get(failure.symbol.library or "")
        return (library, version) if library and library in runtime else None
    # Compiled with new headers and linked with an old library, it names no version at all.
    name = failure.name
    if name.startswith("_Z") and not re.match(
        r"_Z(T\w)?N?K?(S[a-z]|9__gnu_cxx|10__cxxabiv1)|_Z(nw|na|dl|da)", name
    ):
        return None
    version = case.catalogue.symbol_version(package, name)
    if version is None or any(lib.image.exports.defines(name) for lib in runtime):
        return None
    main = max(
        runtime, key=lambda lib: sum(v[:5] == version[:5] for v in lib.image.defined_versions)
    )
    is_same_family = any(defined[:5] == version[:5] for defined in main.image.defined_versions)
    is_stand_in = not main.image.defined_versions and main.file_name.startswith(package)
    is_missing = (is_same_family or is_stand_in) and version not in main.image.defined_versions
    return (main, version) if is_missing else None
