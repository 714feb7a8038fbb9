"""Some of the project's own code was never compiled or linked in."""

import os
import re
from collections.abc import Iterator, Sequence

from symcheck.causes import missing_link
from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.definitions import defining_objects, defining_sources, is_inline_only
from symcheck.evidence.linking import is_system_library
from symcheck.evidence.suppliers import by_supplier, family_of, idle_library, kinship
from symcheck.formats.elf.dwarf import referring_sources
from symcheck.loading.failures import Failure, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.binding import satisfied_by
from symcheck.remedies.build_systems import flag_fix
from symcheck.report import Confidence, Fix
from symcheck.symbols import parse_name, readable

CAUSE = Cause(
    "missing-definition",
    "the project's own code: a source left out, a key function, a static member, a template",
    """\
The symbol is declared and used, but no object in the link defines it. The usual reasons:

- A source is not in the build, often a `.cu` file, or an `#if` leaves its body out.
- A vtable or typeinfo is emitted with the class's key function, the first virtual one that is not
  inline. That function has no definition, or a base's virtual function lacks `= 0`.
- A static data member is declared in its class and defined nowhere.
- A template is defined in a source file that does not instantiate it for these types.
- A C99 `inline` function has no `extern` definition: make it `static inline`.

Build with `-g`, and symcheck names the source that refers to the symbol.""",
)

HEADLINE = "uses code of its own project that nothing in it defines"
_CLASS_DATA = ("vtable", "typeinfo", "typeinfo-name", "vtt")
_ON_GPU = re.compile(r"(?i)gpu|cuda|custream|dim3|kernel|launch")
_TRACED = 3


def advice(name: str) -> str:
    parsed = parse_name(name)
    if parsed.kind in _CLASS_DATA:
        return (
            f"define the key function of `{parsed.qualified}`, its first virtual function that is "
            "not inline, or link the source that does"
        )
    if parsed.is_template:
        where = ", or link the `.cu` file that does" if _ON_GPU.search(name) else ""
        return f"define the template in its header, or instantiate it for these types{where}"
    if parsed.kind == "variable" and parsed.scope:
        return f"define `{parsed.qualified}` in one source file, or declare it `inline` (C++17)"
    if _ON_GPU.search(name):
        return "compile the `.cu` file that defines it with nvcc, and add its object to the link"
    return "add the source file that defines it to the build, or define it"


def explain_objects(case: Case) -> Iterator[Explanation]:
    """Symbols that an object or a static library in the project defines."""
    for owner, failures in case.unresolved(only_complete=True).items():
        files = case.session.libraries.files_near(owner.path)
        objects = defining_objects(case.target, files, names_of(failures))
        found = [failure for failure in failures if failure.reference.name in objects]
        if found and (unclaimed := _unclaimed(case, found)):
            yield _left_out(case, owner, unclaimed, objects)


def explain(case: Case) -> Iterator[Explanation]:
    """Symbols whose sources are in the project, or whose closest kin are in the file itself."""
    suppliers = _suppliers(case)
    for owner, failures in case.unresolved(only_complete=True).items():
        failures = [failure for failure in failures if not failure.reference.requirement]
        strays = _not_the_librarys(case, owner, [f for f in failures if f in suppliers], suppliers)
        yield from _in_sources(case, owner, [*_unclaimed(case, failures), *strays])
        if found := [f for f in failures if _is_own(case, f, suppliers.get(f))]:
            elsewhere = case.session.libraries.definers(found, case.path)
            if found := [failure for failure in found if failure not in elsewhere]:
                yield _explanation(case, owner, found, "likely")


def _suppliers(case: Case) -> dict[Failure, Loaded]:
    groups = by_supplier(case).items()
    return {
        f: library for library, group in groups if not case.framework_of(library) for f in group
    }


def _unclaimed(case: Case, failures: list[Unresolved]) -> list[Unresolved]:
    """Where a library has the symbol or ought to, its code in the project is no sign."""
    suppliers = _suppliers(case)
    failures = [failure for failure in failures if failure not in suppliers]
    elsewhere = case.session.libraries.definers(failures, case.path)
    return [f for f in failures if f not in elsewhere or is_system_library(case, elsewhere[f])]


def _not_the_librarys(
    case: Case, owner: Loaded, failures: list[Unresolved], suppliers: dict[Failure, Loaded]
) -> list[Unresolved]:
    """Those in a library's namespace whose source has nothing that the library was built from."""
    target, files = case.target, case.session.libraries.files_near(owner.path)
    sources = defining_sources(target, files, names_of(failures))
    strays = []
    for failure in (f for f in failures if f.reference.name in sources):
        used = [r.name for r in satisfied_by(suppliers[failure].image, owner.image.references)]
        if used and not defining_sources(target, [sources[failure.reference.name]], used):
            strays.append(failure)
    return strays


def _in_sources(case: Case, owner: Loaded, failures: list[Unresolved]) -> Iterator[Explanation]:
    target, files = case.target, case.session.libraries.files_near(owner.path)
    # A template's source may be in the link already, and only the instance be lacking.
    plain = [name for name in names_of(failures) if not parse_name(name).is_template]
    sources = {} if idle_library(case, owner) else defining_sources(target, files, plain)
    if found := [failure for failure in failures if failure.reference.name in sources]:
        paths = ", ".join(dict.fromkeys(map(os.path.relpath, sources.values())))
        summary = f"add {paths} to the build, or check any `#if` around the definition"
        if all(is_inline_only(target, source, name) for name, source in sources.items()):
            summary = f"declare it `static inline` in {paths}: plain `inline` emits no code in C"
        yield _explanation(case, owner, found, "likely", Fix(summary))


def explain_by_shape(case: Case) -> Iterator[Explanation]:
    """What no library has claimed, and is of a kind that libraries seldom supply."""
    frameworks = case.session.simulator.frameworks.values()

    def looks_own(name: str) -> bool:
        parsed = parse_name(name)
        if parsed.kind == "c":
            return bool(re.match(r"__\w+_MOD_", name))  # a Fortran module's
        if parsed.scope[:1] == ("std",) or parsed.kind == "other":
            return False
        in_framework = any(framework.has_symbol(name) for framework in frameworks)
        is_local = not parsed.scope or parsed.scope[0][:1].isupper()
        return is_local or in_framework or parsed.kind in _CLASS_DATA or parsed.is_template

    for owner, failures in case.unresolved(looks_own, only_complete=True).items():
        elsewhere = case.session.libraries.definers(failures, case.path)
        if found := [failure for failure in failures if failure not in elsewhere]:
            yield _explanation(case, owner, found, "likely")


def _is_own(case: Case, failure: Unresolved, supplier: Loaded | None) -> bool:
    name, owner = failure.reference.name, failure.owner
    nearest = (
        case.session.near_misses.nearest(name, lib.image) for lib in (owner, supplier) if lib
    )
    if any(found and found[1].kind == "template-arguments" for found in nearest):
        return True
    family = family_of(name)
    if isinstance(family, str):
        return supplier is None and bool(kinship(owner.image, family))
    # Inline members of a library's class are in the file too, so a tie goes to the library.
    rivals = [
        library
        for library in case.scope_of(owner)
        if library is supplier or case.framework_of(library)
    ]
    theirs = max((kinship(library.image, family) for library in rivals), default=0)
    return kinship(owner.image, family) > theirs


def _left_out(
    case: Case, owner: Loaded, failures: list[Unresolved], objects: dict[str, str]
) -> Explanation:
    paths = list(dict.fromkeys(objects[name] for name in names_of(failures)))
    if all(path.endswith(".a") for path in paths):
        return missing_link.static_libraries(case, owner, failures, paths)
    fix = flag_fix(
        f"add {'this object' if len(paths) == 1 else 'these objects'} to the link", link_flags=paths
    )
    note = f"they are defined in {', '.join(map(os.path.basename, paths))}"
    return _explanation(case, owner, failures, "likely", fix, [note])


def _explanation(
    case: Case,
    owner: Loaded,
    failures: list[Unresolved],
    confidence: Confidence,
    fix: Fix | None = None,
    notes: Sequence[str] = (),
) -> Explanation:
    names = names_of(failures)
    users = referring_sources(case.target.reader, owner.image.header, names[:_TRACED])
    traced = [f"{place} refers to `{readable(name)[:120]}`" for name, place in users.items()]
    kinds = {
        parse_name(name).kind in _CLASS_DATA or advice(name): advice(name) for name in names[:50]
    }
    first, *others = kinds.values()
    finding = CAUSE.finding(
        case.about(owner, HEADLINE),
        confidence,
        symbols=names,
        notes=[*notes, *traced],
        fix=fix or Fix("; and ".join([first, *others[:2]])),
        subject=owner.path,
    )
    return Explanation(finding, failures)
