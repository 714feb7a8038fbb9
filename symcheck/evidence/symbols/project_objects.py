"""Missing symbols that an object or archive of the file's own project defines."""

from collections.abc import Iterator
from typing import NamedTuple

from symcheck.context.file_case import Case
from symcheck.evidence.symbols.linking import is_system_library
from symcheck.evidence.symbols.providers import by_provider
from symcheck.loading.failures import Failure, Unresolved, names_of
from symcheck.loading.objects import Loaded


class LeftOut(NamedTuple):
    consumer: Loaded
    failures: list[Unresolved]
    paths: list[str]

    @property
    def is_archives(self) -> bool:
        return all(path.endswith(".a") for path in self.paths)


def left_out_objects(case: Case) -> Iterator[LeftOut]:
    for consumer, failures in case.unresolved(only_complete=True).items():
        files = case.session.libraries.files_near(consumer.path)
        objects = case.session.defining_objects(tuple(files), tuple(names_of(failures)))
        found = [failure for failure in failures if failure.name in objects]
        if found and (own := unclaimed(case, found)):
            yield LeftOut(consumer, own, list(dict.fromkeys(objects[f.name] for f in own)))


def other_providers(case: Case) -> dict[Failure, Loaded]:
    """The library that was meant to prevent each failure, unless it is a framework's."""
    groups = by_provider(case).items()
    return {
        f: library for library, group in groups if not case.framework_of(library) for f in group
    }


def unclaimed(case: Case, failures: list[Unresolved]) -> list[Unresolved]:
    """Return the failures that no library defines or is expected to define."""
    providers = other_providers(case)
    failures = [failure for failure in failures if failure not in providers]
    elsewhere = case.session.libraries.definers(failures, case.path)
    return [f for f in failures if f not in elsewhere or not _is_rival_provider(case, elsewhere[f])]


def _is_rival_provider(case: Case, path: str) -> bool:
    """Whether a file that has the symbol is a library to link, not a module with a copy."""
    image = case.target.library(path)
    is_library = image is not None and case.session.libraries.is_for_linking(path, image)
    return is_library and not is_system_library(case, path)
