"""A library's thread-local data does not fit in the static reserve."""

from collections.abc import Iterator
from dataclasses import replace

from symcheck.causes.cause import Cause, Explanation
from symcheck.errors import InputError
from symcheck.evidence.case import Case
from symcheck.loading.failures import StaticTls
from symcheck.remedies.build_systems import flag_fix
from symcheck.remedies.copies import export_command
from symcheck.report import Fix
from symcheck.report.types import any_of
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


def recompile_fix() -> Fix:
    return flag_fix(
        "drop any `tls_model` attribute, and compile it with",
        compile_flags=["-ftls-model=global-dynamic"],
        remove_flags=["-ftls-model=initial-exec"],
    )


def preload_fix(path: str) -> Fix:
    return Fix("load it at start-up", commands=(export_command("LD_PRELOAD", path),))


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(StaticTls):
        owner, block = failure.owner, failure.owner.image.tls
        if block is None:  # a variable that one side alone takes for thread-local
            continue
        certain = failure.verdict != "unknown"
        size = count(block.memory_size if block else 0, "byte")
        room = f"about {failure.room:,} are left" if failure.room else "there is none to spare"
        if block and block.memory_size <= failure.room and certain:
            room = f"cannot have it aligned to {block.alignment}"
        started = case.session.simulator.prepare(replace(case.scenario, imports=())).process.objects
        placed = case.attempt.load_of(owner).after.tls.placed
        users = sorted(lib.file_name for lib in placed if lib not in started and lib is not owner)
        fixes = [recompile_fix()]
        if _preloading_works(case, failure):
            path = case.target.tree.real_path(owner.path)
            fixes.insert(int(owner is case.root), preload_fix(path))
        finding = CAUSE.finding(
            case.about(owner, f"needs {size} of static thread-local storage, and {room}"),
            "proven" if certain else "possible",
            severity="error" if certain else "warning",
            notes=[f"{listing(users)} draw on the same reserve" * bool(users)],
            fix=any_of(*fixes),
            subject=owner.path,
        )
        yield Explanation(finding, [failure])


def _preloading_works(case: Case, failure: StaticTls) -> bool:
    try:
        return case.cures(replace(case.scenario, preload=failure.owner.path), [failure])
    except InputError:  # its own dependencies are not found at start-up
        return False
