"""A library's thread-local data does not fit in the static reserve."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.errors import InputError
from symcheck.leads.lead import Lead
from symcheck.loading.failures import StaticTls
from symcheck.logs.kinds import Dialect, ErrorKind
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.remedy import changes_of, remedy
from symcheck.report.types import Fix, any_of
from symcheck.simulation.changes import Recompile, SetVariable
from symcheck.wording import count, listing

CAUSE = Cause(
    "static-tls",
    "thread-local data does not fit in the loader's static reserve",
    """\
Code that is built with `-ftls-model=initial-exec` (libgomp, jemalloc, sanitizers) needs its
thread-local block at a fixed offset. For libraries opened after start-up, glibc keeps about 1,600
bytes for all of them together, so the failure depends on what was imported before. musl keeps none.

Near the limit symcheck answers `unknown`, since the exact room depends on the build of glibc.

Compile with `-ftls-model=global-dynamic`, or preload the library: what is loaded at start-up does
not draw on the reserve.""",
)


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(StaticTls):
        if not failure.size:
            continue
        library, is_certain = failure.consumer, failure.verdict != "unknown"
        room = f"about {failure.room:,} are left" if failure.room else "there is none to spare"
        if failure.size <= failure.room and is_certain:
            room = f"cannot have it aligned to {failure.alignment}"
        started = case.session.simulator.prepare(case.scenario._replace(imports=())).process.objects
        placed = case.platform.static_tls_users(case.attempt.load_of(library).after)
        users = sorted(o.file_name for o in placed if o not in started and o is not library)
        fixes = [_recompile_fix(case.platform, library.path)]
        preload = _preload_fix(case.platform, case.target.tree.real_path(library.path))
        if _works(case, preload, failure):
            fixes.insert(int(library is case.root), preload)
        size = count(failure.size, "byte")
        yield Explanation(
            case.about(library, f"needs {size} of static thread-local storage, and {room}"),
            Basis.SEEN if is_certain else Basis.POSSIBLE,
            severity="error" if is_certain else "warning",
            notes=[f"{listing(users)} draw on the same reserve" if users else None],
            fix=any_of(*fixes),
            file=library.path,
            covers=[failure],
        )


@CAUSE.on(ErrorKind.STATIC_TLS)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    fixes = [_recompile_fix(case.platform, case.file)]
    if case.error.dialect is not Dialect.MUSL:  # which has no reserve to come early for
        first = Fix("import the package that has it before any other")
        fixes[:0] = [_preload_fix(case.platform, case.whole_path), first]
    command = case.platform.tools.needs.format(case.word(case.whole_path))
    test = confirming.by_command(command, "shows `STATIC_TLS`")
    yield Explanation(CAUSE.summary, Basis.LIKELY, notes=[test], fix=any_of(*fixes))


def _recompile_fix(platform: Platform, path: str) -> Fix:
    change = Recompile(
        path, ("-ftls-model=global-dynamic",), remove_flags=("-ftls-model=initial-exec",)
    )
    return remedy(platform, "drop any `tls_model` attribute, and compile it with", change)


def _preload_fix(platform: Platform, path: str) -> Fix:
    change = SetVariable(platform.spelling.PRELOAD_VARIABLE, path)
    return remedy(platform, "load it at start-up", change)


def _works(case: Case, fix: Fix, failure: StaticTls) -> bool:
    try:
        return case.cures(changes_of(fix), [failure])
    except InputError:  # its own dependencies are not found at start-up
        return False
