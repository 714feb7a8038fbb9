"""A wheel loads here thanks to something that its users will not have."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.wheel_case import WheelCase
from symcheck.context.wheel_imports import PackageImports, Reach
from symcheck.errors import InputError
from symcheck.formats.kinds import Format
from symcheck.host import disk
from symcheck.loading.failures import NotFound, Unresolved, failure_key
from symcheck.loading.objects import ASSUMED, Edge, Loaded, Source
from symcheck.packages import standard_library
from symcheck.packages.distributions import Distribution
from symcheck.packages.module_names import requirement_for
from symcheck.programs.history import Event
from symcheck.programs.steps import FindModule
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, Result, Severity, Trait
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.changes import Change, EditSearchPath, LinkLibrary, SetVariable
from symcheck.wording import dotted, listing, shell_path

CAUSE = Cause(
    "undeclared-dependency",
    "a wheel loads only thanks to something that the build machine happens to have",
    """\
A wheel has to work with nothing but its own files, its requirements, and what its platform tag
promises. The machine that built it has more: the build tree, which an absolute RPATH still reaches;
LD_LIBRARY_PATH; packages that the metadata does not require.

An import of such a package is an error. It is a warning if a requirement that is not here may bring
the package, if the import is conditional, or if only a command or a lesser module makes it.

Add the package to `dependencies`, or ship the library and find it through `$ORIGIN`. Libraries of
indirect requirements and of the GPU driver count as declared, and so do those named by
`--exclude`.""",
    Trait.NAMES_UNSHIPPED,
)


_USUAL_FOLDERS = r"(/usr(/local(/cuda[\d.-]*)?)?|/opt/rocm)?/lib(64)?(/\w+-linux-\w+|/swift)?/?$"


def audit(case: WheelCase, path: str, attempt: Attempt) -> Iterator[Explanation]:
    elsewhere = _without_local_paths(case, path, attempt)
    if elsewhere is not attempt:
        yield from _found_only_here(case, attempt, elsewhere)
    by_owner: dict[Distribution | None, list[tuple[Loaded, Edge]]] = {}
    for user, edge in _outward_edges(case, elsewhere):
        assert edge.provider
        owner = case.target.installed.owner(edge.provider.path)
        is_package = owner and type(owner) is Distribution and not case.ships(edge.name)
        by_owner.setdefault(owner if is_package else None, []).append((user, edge))
    for owner, edges in by_owner.items():
        yield from (
            _explain_unrequired_package(case, owner, edges)
            if owner
            else _explain_system_libraries(case, edges)
        )
    yield from _borrowed_symbols(case, elsewhere)


def audit_imports(case: WheelCase, *_: object) -> Iterator[Explanation]:
    """Report the packages and libraries that its import needs, and a fresh install lacks."""
    reported = set[str]()
    for imports in case.imports_by_python if case.can_be_loaded else ():
        for event, reach in imports.unsupplied:
            if (name := getattr(event.step, "name", "")) in reported:
                continue
            reported.add(name)
            if not isinstance(event.step, FindModule):
                yield from _explain_opened(imports, event, name) if reach is Reach.ALWAYS else ()
            elif not standard_library.is_standard(name):
                yield from _explain_import(case, imports, event, name, reach)


def _explain_opened(imports: PackageImports, event: Event, name: str) -> Iterator[Explanation]:
    yield Explanation(
        f"its import opens `{name}`, which its users have to install themselves",
        Basis.LIKELY,
        "note",
        notes=[imports.chain_to(event.context)],
        fix=Fix("check it on a machine that has what its users are expected to have"),
        doubt=f"`{name}` is not here",
    )


def _explain_import(
    case: WheelCase, imports: PackageImports, event: Event, name: str, reach: Reach
) -> Iterator[Explanation]:
    optional, unread = imports.install.optional_supplier(name), imports.install.unread
    is_extra = "extra" in (optional or "")
    if reach is not Reach.ALWAYS and (is_extra or unread):
        return
    # An unknown condition before an obscure module is most often a test for what supplies it.
    is_guarded = optional or not requirement_for(name) or imports.is_optional(name)
    if reach is Reach.CONDITIONAL and is_guarded:
        return
    is_here = imports is case.package_imports
    where = "" if is_here else f" on Python {dotted(imports.python)}"
    owner = case.target.installed.owner_of_module(_file_of(case, name))
    project = requirement_for(name) or (owner.name if owner else None)
    add = f'add "{project}"' if project else "add its project"
    is_sure = reach is Reach.ALWAYS and not unread
    yield Explanation(
        f"it imports `{name}`{where}, which it does not require",
        Basis.LIKELY,
        "error" if is_sure else "note" if imports.absent_relatives else "warning",
        notes=[
            imports.chain_to(event.context),
            optional and f"its metadata has only `{optional}`",
            f"{listing(unread, last='or')} may bring it, which `--fetch` settles" if unread else "",
        ],
        fix=Fix(f"{add} to `dependencies` in pyproject.toml"),
        libraries=[name],
        import_error=event.error if is_sure and is_here else None,
        doubt=f"`{name}` may be missing" if unread else "",
    )


def _file_of(case: WheelCase, module: str) -> str:
    place = case.session.modules.place_of(module, case.target.import_path.folders)
    return (place and place.file) or ""


def note_search_paths(
    case: WheelCase, members: Sequence[Result], loads: bool
) -> Iterator[Explanation]:
    """Note search paths outside the wheel: whoever can write there controls what users run."""
    findings = (finding for result in members for finding in result.findings)
    if any(f.cause == CAUSE.code and f.severity == "error" for f in findings):
        return
    spelling = case.platform.spelling
    users: dict[str, list[str]] = {}
    for member, image in case.images.items():
        for entry in filterfalse(spelling.is_relative, image.search_path):
            users.setdefault(entry, []).append(member)
    relative = [entry for entry in users if not entry.startswith("/")]
    local = [entry for entry in users if entry[:1] == "/" and not re.match(_USUAL_FOLDERS, entry)]
    kinds = {"the working directory": relative, "folders of the machine that built it": local}
    for place, entries in kinds.items():
        if entries:
            named = listing(entry or "(an empty entry)" for entry in entries)
            notes = [f"{named}, in {listing((m for e in entries for m in users[e]), 3)}"]
            fix = Fix(f"keep only search paths that start at `{spelling.relative_entry('.')}`")
            yield Explanation(
                f"it looks for libraries in {place}", Basis.SEEN, "note", notes=notes, fix=fix
            )


def _explanation(
    message: str, user: Loaded, names: list[str], notes: list[str], fix: Fix, severity: Severity
) -> Explanation:
    return Explanation(
        message, Basis.SEEN, severity, notes=notes, fix=fix, file=user.path, libraries=names
    )


def _loaded_members(case: WheelCase, attempt: Attempt) -> list[Loaded]:
    return [loaded for loaded in attempt.load.scope if case.holds(loaded.image.header)]


def _is_assumed_present(case: WheelCase, name: str) -> bool:
    return (
        case.is_standard(name) or case.is_expected(name) or case.platform.libraries.is_python(name)
    )


def _outward_edges(case: WheelCase, attempt: Attempt) -> Iterator[tuple[Loaded, Edge]]:
    for user in _loaded_members(case, attempt):
        for edge in attempt.load.after.edges[user]:
            leaves = edge.provider and not case.holds(edge.provider.image.header)
            if leaves and not (_is_assumed_present(case, edge.name) or case.is_declared(edge.name)):
                yield user, edge


def _without_local_paths(case: WheelCase, path: str, attempt: Attempt) -> Attempt:
    """Redo a load without the loader's variable and without absolute search paths."""
    variable = case.platform.spelling.LIBRARY_VARIABLE
    rebuilt = attempt.scenario.changed(
        *(c for own in _loaded_members(case, attempt) for c in _portability_changes(case, own))
    )
    is_set = attempt.load.before.variables.get(variable)
    scenario = rebuilt.changed(SetVariable(variable, "")) if is_set else rebuilt
    if scenario == attempt.scenario:
        return attempt
    simulator = case.session.simulator
    try:
        elsewhere = simulator.attempt(path, scenario)
    except InputError:  # the interpreter itself needs the variable
        scenario = rebuilt
        elsewhere = simulator.attempt(path, scenario)
    package = posixpath.dirname(path)[len(case.site) + 1 :].replace("/", ".")
    if elsewhere.failures.keys() - attempt.failures.keys() and package:
        # Its package may load the libraries first, and then no search path matters.
        within = simulator.attempt(path, scenario._replace(imports=(*scenario.imports, package)))
        return within if within.failures.keys() < elsewhere.failures.keys() else elsewhere
    return elsewhere


def _portability_changes(case: WheelCase, member: Loaded) -> Iterator[Change]:
    """Yield the changes that remove this machine's paths from a file."""
    is_relative = case.platform.spelling.is_relative
    if local := tuple(filterfalse(is_relative, member.image.search_path)):
        yield EditSearchPath(member.path, drop=local)
    for name in member.image.needed:
        if "/" in name and not is_relative(name) and not _is_assumed_present(case, name):
            yield LinkLibrary(member.path, posixpath.basename(name), (), instead_of=name)


def _found_only_here(case: WheelCase, here: Attempt, elsewhere: Attempt) -> Iterator[Explanation]:
    edges = {
        (u.path, e.name): e for u in _loaded_members(case, here) for e in here.load.after.edges[u]
    }
    new = [f for f in elsewhere.load.failures if failure_key(f) not in here.failures]
    lost = [f for f in new if isinstance(f, NotFound)]
    for (path, name), edge in edges.items():
        user = next(loaded for loaded in here.load.scope if loaded.path == path)
        is_lost = any(f.name == name and f.consumer and f.consumer.path == path for f in lost)
        is_path = "/" in name and not case.platform.spelling.is_relative(name)
        is_pinned = is_path and name in user.image.needed
        if not edge.provider or _is_assumed_present(case, name):
            continue
        is_everywhere = edge.provider.route == ASSUMED or case.holds(edge.provider.image.header)
        if is_pinned and is_everywhere and case.tags.format is Format.MACH_O:
            yield _note_install_name(case, user, name, edge.provider)
        elif is_lost or is_pinned:
            way = "its full path" if is_pinned else str(edge.provider.route)
            yield _explanation(
                f"needs `{posixpath.basename(name)}`, which is found only on this machine",
                user,
                [name, posixpath.basename(name)],
                [f"`{user.file_name}` finds it at {edge.provider.path}, through {way}"],
                _reach_fix(case, user, name),
                "error",
            )
    # The wheel's own copy of a library may be staler than the one in the build tree.
    broken = [f for f in new if isinstance(f, Unresolved) and case.holds(f.consumer.image.header)]
    if broken and not lost:
        yield Explanation(
            "has symbols that resolve only through search paths of this machine",
            Basis.SEEN,
            symbols=(failure.name for failure in broken),
            symbols_are="unresolved elsewhere",
            fix=Fix("ship the libraries that it was built against, and keep only `$ORIGIN` paths"),
            file=broken[0].consumer.path,
        )


def _note_install_name(case: WheelCase, user: Loaded, name: str, found: Loaded) -> Explanation:
    """Note a path of the build machine for which dyld takes a loaded or a system library."""
    new, how = found.path, "falls back on the system's"
    if found.route != ASSUMED:
        step = disk.relpath(posixpath.dirname(found.path), user.origin)
        new = f"{case.platform.spelling.relative_entry(step)}/{found.file_name}"
        how = "matches that name only once the library is loaded"
    fix = Fix(f"before packing it, run `install_name_tool -change {name} {new}` on the file")
    message = f"needs `{name}`, a path of the machine that built it"
    return _explanation(message, user, [name], [f"dyld {how}"], fix, "note")


def _reach_fix(case: WheelCase, user: Loaded, name: str) -> Fix:
    base = posixpath.basename(name)
    present = (p for found in case.dependencies.present for p in found.libraries)
    copy = next((p for p in (*case.paths.values(), *present) if p.endswith(f"/{base}")), None)
    if "/" in name and case.tags.format is Format.ELF:
        return Fix(f"give `{base}` a SONAME, and link it by name", link_flags=(f"-l:{base}",))
    if copy is None or "/" in name:
        repair = case.platform.tools.vendor.format(shell_path(case.wheel.path))
        return Fix("copy it into the wheel", commands=(repair,))
    real = case.target.tree.real_path
    step = disk.relpath(real(posixpath.dirname(copy)), real(user.origin))
    spelling = case.platform.spelling
    local = tuple(filterfalse(spelling.is_relative, user.image.search_path))
    change = EditSearchPath(user.path, (spelling.relative_entry(step),), local)
    return remedy(case.platform, f"link `{user.file_name}` with this search path", change)


def _explain_unrequired_package(
    case: WheelCase, owner: Distribution, edges: list[tuple[Loaded, Edge]]
) -> Iterator[Explanation]:
    names = list(dict.fromkeys(edge.name for _, edge in edges))
    absent = [str(found) for found in case.dependencies.absent]
    message = f"needs {listing(names)} from {owner.name}, which the wheel does not require"
    notes = [f"{listing(absent)} may require it, but could not be read"] if absent else []
    fix = Fix(f'add "{owner.name}" to `dependencies` in pyproject.toml')
    found = _explanation(message, edges[0][0], names, notes, fix, "error")
    yield found._replace(basis=Basis.LIKELY) if absent else found


def _explain_system_libraries(
    case: WheelCase, edges: list[tuple[Loaded, Edge]]
) -> Iterator[Explanation]:
    """Report libraries taken from the system. Under manylinux, `wheel-tag` reports them."""
    for user, edge in edges:
        where = [f"`{user.file_name}` finds it at {edge.provider and edge.provider.path}"]
        if case.ships(edge.name) and edge.route.source is not Source.PROCESS:
            message = f"takes `{edge.name}` from this machine, and not the wheel's own copy"
            yield _explanation(
                message, user, [edge.name], where, _reach_fix(case, user, edge.name), "error"
            )
        elif not case.ships(edge.name) and not any(p.libc for p in case.tags.machines):
            message = f"needs `{edge.name}`, which its users have to install themselves"
            yield _explanation(
                message, user, [edge.name], where, _reach_fix(case, user, edge.name), "note"
            )


def _borrowed_symbols(case: WheelCase, attempt: Attempt) -> Iterator[Explanation]:
    """Report symbols that resolve only because this interpreter links, say, zlib or expat."""
    load, bind = attempt.load, case.session.simulator.loader.bind
    started_with = case.session.simulator.prepare(attempt.scenario._replace(imports=())).process
    extras = [
        o for o in started_with.global_scope[1:] if not case.platform.libraries.is_runtime(o.path)
    ]
    extras = [library for library in extras if library not in load.scope]
    for user in _loaded_members(case, attempt) if extras else ():
        borrowed = bind(user.image.required_imports(), extras)
        proper = bind(borrowed, (o for o in load.lookup_scope if o not in extras))
        if left := {r.name: library for r, library in borrowed.items() if r not in proper}:
            names = list(dict.fromkeys(library.file_name for library in left.values()))
            yield Explanation(
                f"uses {listing(names)} without linking it, as only this Python allows",
                Basis.SEEN,
                symbols=left,
                symbols_are="unresolved elsewhere",
                fix=remedy(
                    case.platform,
                    "link it",
                    *(
                        LinkLibrary(
                            user.path,
                            name,
                            (case.platform.spelling.library_flag(case.target.tree, name),),
                        )
                        for name in names
                    ),
                ),
                file=user.path,
            )
