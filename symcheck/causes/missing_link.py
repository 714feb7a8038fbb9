"""A library that has the symbols is not linked."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.known_libraries import KNOWN_LIBRARIES, KnownLibrary, known_library
from symcheck.evidence.libraries import stem_of
from symcheck.evidence.linking import (
    is_system_library,
    library_flags,
    link,
    may_link,
    name_of,
    own_functions,
)
from symcheck.formats.elf.symbols import Image
from symcheck.frameworks import Framework
from symcheck.loading.failures import Unresolved
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.binding import satisfied_by
from symcheck.remedies.build_systems import flag_fix
from symcheck.report import Confidence, Fix
from symcheck.simulation.edits import with_renamed
from symcheck.wording import listing

CAUSE = Cause(
    "missing-link",
    "a library that has the symbols is not linked",
    """\
The linker lets a shared object keep undefined symbols, so a forgotten `-l` shows only at load
time. The flag may also be there, but before the objects: under `--as-needed`, the default on
Debian and Ubuntu, a library that nothing needs yet is dropped. Linking C++ with `gcc` leaves out
libstdc++, and OpenMP needs `-fopenmp` at the link as well.

A framework's import does not help. TensorFlow (from 1.4) and PyTorch load their libraries
privately, so an extension sees only those that it names.

Add the flags that symcheck gives, after the object files.""",
)

_TOOLCHAIN = (
    *("libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libatomic.so.1", "libgfortran.so.5"),
    *("libm.so.6", "libmvec.so.1", "librt.so.1", "libdl.so.2", "libpthread.so.0", "libutil.so.1"),
    *("libresolv.so.2", "libquadmath.so.0", "libc++.so.1"),
)


class _Provider(NamedTuple):
    path: str
    image: Image
    # Each name that it has, under that name or as its twin in the other string ABI.
    supplies: Mapping[str, str]

    @property
    def soname(self) -> str:
        return name_of(self.path, self.image)


def headline(libraries: str) -> str:
    return f"is not linked against {libraries}"


def link_fix(flags: Sequence[str], library: str = "") -> Fix:
    """`library` names the file whose link it is, if not the one under check."""
    objects = f"`{library}`'s objects" if library else "the object files"
    summary = f"add these after {objects}: the linker drops a library that comes before them"
    return flag_fix(summary, link_flags=list(dict.fromkeys(flags)))


def explain_known_providers(case: Case) -> Iterator[Explanation]:
    """The framework's libraries and the toolchain's, which need no search."""
    for owner, failures in case.unresolved().items():
        for framework in _frameworks_of(case, owner):
            images = {
                path: framework.images[path]
                for path in framework.libraries
                if path in framework.images
            }
            if providers := _cover(case, owner, failures, images):
                flags = framework.link_flags(provider.path for provider in providers)
                notes = [framework.link_note(providers[-1].path)]
                yield _explanation(case, owner, failures, providers, flags, notes, trusted=True)
        if case.is_complete(owner) and (
            providers := _cover(case, owner, failures, _toolchain(case, owner), twins=False)
        ):
            flags = [_toolchain_flag(provider.soname) for provider in providers]
            notes = ["`g++` adds it to a link and `gcc` does not" * ("-lstdc++" in flags)]
            yield _explanation(case, owner, failures, providers, flags, notes, trusted=True)


def explain_other_providers(case: Case) -> Iterator[Explanation]:
    finder = case.session.libraries
    for owner, failures in case.unresolved(only_complete=True).items():
        references = [f.reference for f in failures if not f.reference.requirement]
        system = set(finder.system)
        candidates = {
            path: image
            for path, image in finder.usable(finder.all(case.path) if references else ()).items()
            # Twins are slow to find, and the system's libraries have the compiler's default ABI.
            if satisfied_by(image, references) or (path not in system and _is_small(image))
            if may_link(case, owner, path, image)
        }
        providers = _cover(case, owner, failures, candidates)
        if any(is_system_library(case, provider.path) for provider in providers):
            own = own_functions(case, owner, failures)
            by_chance = {
                p.path
                for p in providers
                if is_system_library(case, p.path) and own >= set(p.supplies)
            }
            providers = [provider for provider in providers if provider.path not in by_chance]
        if providers and not all(_was_dropped(case, owner, provider) for provider in providers):
            yield _explain_found(case, owner, failures, providers, candidates)


def explain_absent_providers(case: Case) -> Iterator[Explanation]:
    """A well-known library that is neither linked nor on this machine."""
    for owner, failures in case.unresolved(known_library, only_complete=True).items():
        known = known_library(failures[0].reference.name)
        assert known
        own = [failure for failure in failures if known_library(failure.reference.name) is known]
        finding = CAUSE.finding(
            case.about(owner, headline(f"`{known.stem}`")),
            "likely",
            symbols=names_of(own),
            notes=[f"these are `{known.stem}`'s names; no copy that has them is installed here"],
            fix=link_fix([known.link_flag]),
            subject=owner.path,
        )
        yield Explanation(finding, own)


def static_libraries(
    case: Case, owner: Loaded, failures: list[Unresolved], archives: Sequence[str]
) -> Explanation:
    """For symbols that have turned up in the project's `.a` files."""
    finding = CAUSE.finding(
        case.about(owner, headline(listing(map(os.path.basename, archives)))),
        "likely",
        symbols=names_of(failures),
        fix=link_fix(archives),
        subject=owner.path,
    )
    return Explanation(finding, failures)


def _explain_found(
    case: Case,
    owner: Loaded,
    failures: list[Unresolved],
    providers: list[_Provider],
    candidates: Mapping[str, Image],
) -> Explanation:
    chosen = {stem_of(provider.soname) for provider in providers}
    supplied = {name for provider in providers for name in provider.supplies}
    references = [failure.reference for failure in failures if failure.reference.name in supplied]
    rivals = [
        path
        for path, image in candidates.items()
        if stem_of(image.soname or path) not in chosen and satisfied_by(image, references)
    ]
    flags = [flag for provider in providers for flag in library_flags(case, *provider[:2])]
    notes = [f"the definition is in {case.describe(provider.path)}" for provider in providers]
    notes.append(f"some are also in {listing(rivals)}" * bool(rivals))
    return _explanation(case, owner, failures, providers, flags, notes, trusted=not rivals)


def _explanation(
    case: Case,
    owner: Loaded,
    failures: list[Unresolved],
    providers: list[_Provider],
    flags: list[str],
    notes: Sequence[str | None],
    *,
    trusted: bool,
) -> Explanation:
    supplied = {name: twin for provider in providers for name, twin in provider.supplies.items()}
    own = [failure for failure in failures if failure.reference.name in supplied]
    linked, search_flags = link(case, owner, (provider[:2] for provider in providers))
    # Twins stay unresolved for the ABI's own finding, but they count toward this proof.
    twins = {name: twin for name, twin in supplied.items() if twin != name}
    works = case.cures(case.scenario.editing(with_renamed(linked, twins)), own)
    confidence: Confidence = "proven" if works and trusted else "likely"
    finding = CAUSE.finding(
        case.about(owner, headline(listing(p.soname for p in providers))),
        confidence,
        symbols=names_of(own),
        notes=notes,
        fix=link_fix([*flags, *search_flags], "" if owner is case.root else owner.file_name),
        subject=owner.path,
    )
    mended = case.scenario.editing(linked)
    # What the new library lacks in its turn is a further fault, and is explained next.
    if works or case.cured_in(case.retry(mended), own) == own:
        return Explanation(finding, mended=mended)
    return Explanation(finding, own)


def _cover(
    case: Case,
    owner: Loaded,
    failures: list[Unresolved],
    libraries: Mapping[str, Image],
    *,
    twins: bool = True,
) -> list[_Provider]:
    """A few of the libraries that between them have as many of the symbols as they can."""
    visible = {library.image.header.identity for library in case.scope_of(owner)}
    unseen = {
        path: image for path, image in libraries.items() if image.header.identity not in visible
    }
    pending = {failure.reference for failure in failures if not failure.reference.requirement}
    has = {path: set(satisfied_by(image, pending)) for path, image in unseen.items()}
    chosen: dict[str, dict[str, str]] = {}
    # Among equals, the library that the names are known to belong to, then the earliest.
    usual = {known.stem for reference in pending if (known := known_library(reference.name))}
    while best := max(
        has, key=lambda p: (len(has[p] & pending), stem_of(p) in usual), default=None
    ):
        if not has[best] & pending:
            break
        chosen[best] = {reference.name: reference.name for reference in has[best] & pending}
        pending -= has[best]
    twin_of, scope = case.session.near_misses.twin, case.scope_of(owner)
    for name in sorted(reference.name for reference in pending) if twins and unseen else ():
        if not any(twin_of(name, library.image) for library in scope):
            found = (
                (path, twin_of(name, unseen[path])) for path in dict.fromkeys((*chosen, *unseen))
            )
            for path, twin in found:
                if twin:
                    chosen.setdefault(path, {})[name] = twin
                    break
    return [_Provider(path, unseen[path], chosen[path]) for path in unseen if path in chosen]


def _was_dropped(case: Case, owner: Loaded, provider: _Provider) -> bool:
    """Whether the wrong ABI alone accounts for it: it has only twins, and is on the search path."""
    only_twins = all(name != twin for name, twin in provider.supplies.items())
    return only_twins and not link(case, owner, [provider[:2]]).search_flags


def _frameworks_of(case: Case, owner: Loaded) -> list[Framework]:
    frameworks = case.session.simulator.frameworks.values()
    return [f for f in frameworks if f.module in case.scenario.imports or f.claims(owner.image)]


def _toolchain(case: Case, owner: Loaded) -> dict[str, Image]:
    """The copies that the loader would find for this file."""
    loader, process = case.session.simulator.loader, case.attempt.load_of(owner).after
    found = (loader.find(process, name, owner) for name in _TOOLCHAIN)
    return case.session.libraries.usable(filter(None, found))


def _toolchain_flag(soname: str) -> str:
    plain = KnownLibrary("", stem_of(soname))
    return next((known for known in KNOWN_LIBRARIES if known.stem == plain.stem), plain).link_flag


def _is_small(image: Image) -> bool:
    return image.header.size < 20 << 20
