"""A wheel asks more of its users, or gives them less, than the last release or its siblings."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from symcheck.catalogue.history import numbers, span
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.evidence.libraries.msvc import RUNTIME_FILES, older_runtime_flag
from symcheck.evidence.wheels.release import Offer, ReleaseCase
from symcheck.formats.fatbin import Architecture
from symcheck.formats.names import without_vendor_hash
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.packages.tags import PlatformTag
from symcheck.platforms.registry import platform_named
from symcheck.remedies.retagging import retag_command
from symcheck.report.types import Fix, Severity
from symcheck.wording import dotted, listing

CAUSE = Cause(
    "regression",
    "a wheel asks more of its users, or gives them less, than the last release or its siblings",
    """\
A newer build image raises the glibc that a wheel needs. A library that the build does not find
leaves out an optional module, and a job that fails leaves out a whole platform. Each wheel is
sound, but some users of the last release get an older version, a source build, or a failed import.

`--since OLD` warns of a higher glibc, musl or stable ABI floor, a new outside library, a newer
Visual C++ runtime, a narrower range of framework releases, and a module, GPU architecture, Python
or platform that is gone.
Even without it, a wheel that lacks a module or library that most of its siblings have gets a note.

Undo the change. If it is meant, announce it, and pass `--ignore regression` for this release.""",
)

_SEE_LOG = Fix("unless that is meant, look in its build's log for what was skipped or not found")


def compare_release(case: ReleaseCase, wheel: Offer) -> Iterator[Explanation]:
    """Report the platforms and Pythons that a release has lost, on its first wheel."""
    if not case.old or wheel is not case.wheels[0]:
        return
    before, now = _supported_pairs(case.old, case), _supported_pairs(case.wheels, case)
    systems = {system for system, _ in before} - {s for w in case.wheels for s in w.systems}
    # A pure wheel serves every Python, but is no build for one.
    is_built = any(not old.tags.is_for_any_machine for old in case.old)
    built = {python for system, python in now if system != "any" or not is_built}
    lost = {(system, python) for system, python in before - now if system not in systems}
    pythons = {python for _, python in lost} - built
    pairs = sorted(f"{python} on {system}" for system, python in lost if python in built)
    # One wheel is most likely checked on its own, as it is built.
    is_part = len(case.wheels) == 1 and len(case.old) > 1
    severity: Severity = "note" if is_part else "warning"
    last, fix = case.old[0].inventory.version, Fix("build those wheels too, or announce it")
    if pythons and (floors := _stable_floors(case, pythons)):
        message = "the stable ABI floor has risen from Python {} to {} since {}"
        lower = Fix(f"build with `Py_LIMITED_API` and the wheel's tag set to {floors[0]}")
        yield Explanation(message.format(*floors, last), Basis.SEEN, severity, fix=lower)
        pythons = {p for p in pythons if not numbers(floors[0]) <= numbers(p) < numbers(floors[1])}
    gone = (("", sorted(systems)), ("Python ", _sorted_pythons(pythons)), ("Python ", pairs))
    for title, names in gone:
        if names:
            message = f"no wheel is built for {title}{listing(names)}, as one of {last} was"
            yield _warning(message, fix, names)._replace(severity=severity)


def compare_wheel(case: ReleaseCase, wheel: Offer) -> Iterator[Explanation]:
    old = case.predecessor(wheel)
    lost: dict[str, str] = {}
    if old:
        yield from _higher_libc(case, wheel)
    if old and old.inventory.architecture:
        lost = {key: name for key, name in old.modules.items() if key not in wheel.modules}
        if lost:
            message = f"it lacks {listing(lost.values())}, which {_version(old)} had"
            yield _warning(message, _SEE_LOG, lost.values())
        yield from _new_libraries(old, wheel)
        yield from _newer_msvc_runtime(old, wheel)
        yield from _fewer_gpus(old, wheel)
        yield from _fewer_releases(old, wheel)
    if wheel.tags.machines:
        yield from _compare_with_siblings(case, wheel, lost)


def _supported_pairs(wheels: Sequence[Offer], case: ReleaseCase) -> set[tuple[str, str]]:
    return {(s, python) for w in wheels for s in w.systems for python in w.pythons & case.pythons}


def _stable_floors(case: ReleaseCase, lost: set[str]) -> tuple[str, str] | None:
    """Return the old and the new abi3 floor, if its rise is why those Pythons are lost."""
    old, new = (
        min(filter(None, (wheel.tags.stable_from for wheel in wheels)), default=None)
        for wheels in (case.old, case.wheels)
    )
    if old and new and any(old <= numbers(python) < new for python in lost):
        return dotted(old), dotted(new)
    return None


def _higher_libc(case: ReleaseCase, wheel: Offer) -> Iterator[Explanation]:
    """Report a risen libc floor. Of several wheels for one Python, the oldest tag counts."""
    for system, floor in wheel.systems.items():
        risen = [
            old.systems[system]
            for old in case.old
            if () < old.systems.get(system, ()) < floor
            for python in old.pythons & wheel.pythons & case.pythons
            if floor <= min(_libc_floors(case.wheels, system, python))
        ]
        if not risen:
            continue
        family, machine = system.split()
        tag = "{}_{}_{}_{}".format(family, *min(risen), machine)
        lowest = PlatformTag.parse(wheel.inventory.lowest_tag or "")
        fix, set_by = Fix(f"build it in an image for `{tag}`"), wheel.inventory.lowest_tag_set_by
        if lowest and lowest.libc <= min(risen):
            command = retag_command(wheel.inventory.path, "--remove", f"--platform-tag={tag}")
            fix, set_by = Fix("its symbols allow the old tag", commands=(command,)), {}
        libc = platform_named(family).libc.name
        yield Explanation(
            f"it is for {libc} {dotted(floor)} or later, "
            f"where {_version(case.old[0])} took {dotted(min(risen))}",
            Basis.SEEN,
            "warning",
            notes=[
                f"{what} is needed for {listing(set_by[what])}" for what in set_by if set_by[what]
            ],
            fix=fix,
        )


def _libc_floors(wheels: Sequence[Offer], system: str, python: str) -> list[tuple[int, ...]]:
    return [w.systems[system] for w in wheels if system in w.systems and python in w.pythons]


def _new_libraries(old: Offer, wheel: Offer) -> Iterator[Explanation]:
    """Report new outside libraries, except the C runtime's and a used framework's."""
    libraries = (
        platform_named(wheel.tags.machines[0].family).libraries if wheel.tags.machines else None
    )
    known = set(map(without_vendor_hash, old.inventory.outside))
    used = [kind for kind in FRAMEWORKS if any(map(kind.has_library, known))]
    names = [
        name
        for name in wheel.inventory.outside
        if without_vendor_hash(name) not in known
        if name in wheel.inventory.unpromised or not (libraries and libraries.is_runtime(name))
        if not any(kind.has_library(name) for kind in used)
    ]
    if names:
        message = f"it needs {listing(names)} from outside, which {_version(old)} did not"
        yield _warning(message, Fix("link it statically, bundle it, or build without it"), names)


def _newer_msvc_runtime(old: Offer, wheel: Offer) -> Iterator[Explanation]:
    before, now = old.inventory.msvc_runtime, wheel.inventory.msvc_runtime or {}
    if before is None:
        return
    # A new file is held to the newest runtime that the last release needed at all.
    usual = max(before.values(), key=numbers, default="")
    known = {name: before.get(name, "" if name in old.inventory.modules else usual) for name in now}
    if risen := [name for name in now if numbers(now[name]) > numbers(known[name])]:
        needed = max(numbers(now[name]) for name in risen)
        yield Explanation(
            f"it needs the `{RUNTIME_FILES[needed]}` of Visual C++ {dotted(needed)} or later, "
            f"which {_version(old)} did not",
            Basis.LIKELY,
            "warning",
            notes=[f"that goes for {listing(risen)}"],
            fix=Fix("compile it with", (older_runtime_flag(needed),)),
        )


def _fewer_gpus(old: Offer, wheel: Offer) -> Iterator[Explanation]:
    held = [
        (Architecture.parse(n), n.startswith("compute")) for n in wheel.inventory.gpu_architectures
    ]

    def is_served(name: str) -> bool:
        # PTX also serves the GPUs that are yet to come, which only other PTX can.
        gpu, needs_ptx = Architecture.parse(name), name.startswith("compute")
        if needs_ptx and not gpu.suffix and not any(ptx and not a.suffix for a, ptx in held):
            return False
        return any(code.serves(gpu, as_ptx=is_ptx) for code, is_ptx in held)

    if lost := [name for name in old.inventory.gpu_architectures if not is_served(name)]:
        flags = (f"-gencode=arch=compute_{name.partition('_')[2]},code={name}" for name in lost)
        message = f"it has no device code for {listing(lost)}, which {_version(old)} had"
        yield _warning(message, Fix("compile every `.cu` file with", tuple(flags)), lost)


def _fewer_releases(old: Offer, wheel: Offer) -> Iterator[Explanation]:
    now = dict(wheel.inventory.built_for)
    for package, before in old.inventory.built_for:
        # If no release fits, it holds a build for each of several.
        if now.get(package) and (lost := [one for one in before if one not in now[package]]):
            yield Explanation(
                f"it does not fit {package} {listing(lost)}, which {_version(old)} did",
                Basis.LIKELY,
                "warning",
                notes=[f"its symbols fit {package} {span(now[package])}"],
                fix=Fix(f"build it against {package} {lost[0]}, or announce it"),
            )


def _compare_with_siblings(
    case: ReleaseCase, wheel: Offer, told: Collection[str]
) -> Iterator[Explanation]:
    for usual, own in (
        (case.usual_modules(wheel), {*wheel.modules, *told}),
        (case.usual_libraries(wheel), wheel.libraries),
    ):
        if names := sorted(without_vendor_hash(usual[key]) for key in usual if key not in own):
            message = f"it lacks {listing(names)}, which most of its siblings have"
            yield _warning(message, _SEE_LOG, names)._replace(severity="note")


def _warning(message: str, fix: Fix, names: Collection[str]) -> Explanation:
    """Return a warning, with a note that lists `names` if the message cut them short."""
    notes = [f"that is all of: {', '.join(names)}" if len(names) > 4 else ""]
    return Explanation(message, Basis.SEEN, "warning", notes=notes, fix=fix)


def _sorted_pythons(pythons: Iterable[str]) -> list[str]:
    return sorted(pythons, key=lambda name: (numbers(name), name))


def _version(wheel: Offer) -> str:
    return wheel.inventory.version or ""
