"""A needed library is nowhere to be found."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.catalogue import history
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.context.packaged import lost_file, lost_namesake
from symcheck.context.trails import dangling_links, dead_links, search_trail
from symcheck.evidence.libraries.cudnn import is_cudnn
from symcheck.evidence.libraries.qt_plugins import X11_LIBRARIES
from symcheck.evidence.packages.requirements import requirements_on
from symcheck.evidence.symbols.known_libraries import known_library
from symcheck.formats.image import Import
from symcheck.formats.names import version_in
from symcheck.frameworks import nvidia
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import NotFound, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.logs.kinds import Dialect, ErrorKind
from symcheck.packages.distributions import Distribution
from symcheck.remedies import confirming
from symcheck.remedies.install import Installer, reinstall_fix
from symcheck.remedies.other_version import (
    conda_version_fix,
    newer_library_fix,
    reachable_version,
    wheel_version_fix,
)
from symcheck.remedies.remedy import remedy
from symcheck.remedies.restoring import link_fix, restoring_fixes, without_windows_fix
from symcheck.remedies.supplying import kind_of, supply_fix
from symcheck.remedies.system_packages import system_fix
from symcheck.report.types import Fix, Trait, any_of
from symcheck.search.owners import absence_of
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target
from symcheck.wording import listing, shell_path

if TYPE_CHECKING:
    from symcheck.context.gpu_case import GpuCase

CAUSE = Cause(
    "library-not-found",
    "a needed library is nowhere on the machine",
    """\
The loader tries, in order: the RPATH of the file and of those that loaded it (unless it has a
RUNPATH), LD_LIBRARY_PATH, the file's RUNPATH, `/etc/ld.so.cache`, and the default folders. It never
looks beside the file unless a search path says `$ORIGIN`. symcheck also searched the environment,
the file's project and the usual library folders.

Install the package that has the library. The number after `.so` has to match: another version is
another library, and a link to it does not make it the right one. If the system has moved on to a
later version, build the file again, with `--no-cache-dir` so that pip does not reuse its wheel.
`libcuda.so.1` comes with the GPU driver, not with CUDA; the toolkit's stub is for linking only.

A CUDA library that a file opens at run time gets a warning, since the import itself succeeds.
So does a library that an installed distribution lists and has lost, if no import needs it.""",
    Trait.ABOUT_LINKAGE
    | Trait.MAY_COME_WITH_INSTALL
    | Trait.ONE_FOR_EACH_LIBRARY
    | Trait.NAMES_ABSENT,
)

_LIBDEVICE = "libdevice.10.bc"
_NAME_TOOLKIT = Fix(
    "install the CUDA toolkit, and name its folder in `XLA_FLAGS=--xla_gpu_cuda_data_dir=FOLDER`"
)
# OpenCV's wheels link Media Foundation (opencv-python's README, "Frequently Asked Questions").
_MEDIA_DLLS = ("mf.dll", "mfplat.dll", "mfreadwrite.dll")
_MEDIA_FEATURES = Fix(
    "on Windows N or KN, install the Media Feature Pack; on Windows Server, Media Foundation"
)


def _headline(names: list[str]) -> str:
    return f"needs {listing(names)}, which {'is' if len(names) == 1 else 'are'} not installed"


def explain(case: Case) -> Iterator[Explanation]:
    missing = case.failures(NotFound)
    if not missing:
        return
    first = missing[0]
    if first.consumer is None and first.name.endswith("/"):
        yield _explain_dll_folder(case, first)
        return
    if first.consumer is None and case.attempt.step:
        yield _explain_opened_by_program(case, first)
        return
    group = [failure for failure in missing if _share_a_fix(case, first, failure)]
    names = list(dict.fromkeys(failure.name for failure in group))
    users = list(dict.fromkeys(failure.consumer for failure in group))
    if first.consumer is None:
        message = f"cannot be opened: {first.reason.lower()}"
    else:
        message = case.about(first.consumer if len(users) == 1 else None, _headline(names))
    notes: list[str | None] = [
        f"it needs all of: {', '.join(names)}" if len(names) > 4 else "",
        *map(_dependency_chain_note, users[:4]),
        *dangling_links(case, first),
        *(note for name in names[:4] for note in _notes_on_other_versions(case, name)),
        search_trail(case, first),
    ]
    supplier, fix = _supplier_and_fix(case, first, names) if first.consumer else (None, None)
    if case.target.stands_in_for and first.consumer and kind_of(names[0]) == "other":
        message = case.about(first.consumer, f"needs {listing(names)}, which that platform lacks")
        supplier, fix = None, _ship_fix(case, names)
    notes.insert(0, supplier)
    symbols = [f for f in case.failures(Unresolved) if _is_import_from(f.symbol, names)]
    yield Explanation(message, Basis.LIKELY, notes=notes, fix=fix, covers=[*group, *symbols])


def _share_a_fix(case: Case, first: NotFound, other: NotFound) -> bool:
    """Whether two libraries go in one finding. One command installs all of the system's."""
    if kind_of(first.name) != kind_of(other.name):
        return False
    is_packaged = case.platform.libraries.is_packaged
    if case.target.stands_in_for or not (is_packaged(first.name) or is_packaged(other.name)):
        return first.consumer is other.consumer
    return is_packaged(first.name) and is_packaged(other.name)


def explain_other_version(case: Case) -> Iterator[Explanation]:
    """Explain a library that an upgrade, or conda, has replaced with another version."""
    for failure in case.failures(NotFound):
        consumer, name = failure.consumer, failure.name
        if not consumer or kind_of(name) not in ("other", "ffmpeg") or lost_file(case, name):
            continue
        if dead_links(case, failure) or not (other := reachable_version(case, consumer, name)):
            continue
        packaged = conda_version_fix(case, consumer, other)
        note, fix = packaged or wheel_version_fix(case, consumer, name, other) or (None, None)
        is_newer = history.numbers(version_in(other)) > history.numbers(version_in(name))
        if not fix and is_newer and _was_left_behind(case, consumer, name):
            fix = any_of(newer_library_fix(case, consumer, other), supply_fix(case, [name]))
        if fix:
            message = f"needs `{name}`, but the installed version is `{posixpath.basename(other)}`"
            symbols = [f for f in case.failures(Unresolved) if _is_import_from(f.symbol, [name])]
            yield Explanation(
                case.about(consumer, message),
                Basis.LIKELY,
                notes=[
                    note,
                    _dependency_chain_note(consumer),
                    f"{case.describe(other)} is another version, and cannot stand in for it",
                ],
                fix=fix,
                covers=[failure, *symbols],
            )


def _was_left_behind(case: Case, consumer: Loaded, name: str) -> bool:
    """Whether no package is known to bring the old library back, so that the file has to move."""
    if case.platform.libraries.is_packaged(name) and kind_of(name) == "other":
        return False
    return not any(restoring_fixes(case, consumer, [name]))


def _ship_fix(case: Case, names: list[str]) -> Fix:
    if any(re.search(r"(ucrtbase|140(_\d)?)d\.dll$", name) for name in names):
        return Fix("build it for release, with `/MD`: only Visual Studio has the debug runtime")
    if not case.platform.spelling.HAS_SEARCH_PATHS:
        return Fix("ship it beside the file, or in a folder that the package adds")
    ship = Fix("ship it with the file, and set a search path to it")
    # Many wheels for macOS count on Homebrew, and their users can make up for it.
    by_user = system_fix(case, names, "its users can install it with Homebrew")
    return any_of(ship, by_user) if by_user and case.platform.name == "macOS" else ship


def explain_lost(target: Target, owner: Distribution, path: str) -> Iterator[Explanation]:
    yield Explanation(
        f"{owner} lists `{posixpath.basename(path)}`, but {absence_of(target, path)}",
        Basis.SEEN,
        severity="warning",
        notes=["no import was seen to need it, but its package may open it later"],
        fix=reinstall_fix(target, owner),
    )


def _explain_dll_folder(case: Case, failure: NotFound) -> Explanation:
    folder = failure.name.removesuffix("/")
    fault, fix = "is not an absolute path", "make it absolute, starting from `__file__`"
    if folder.startswith("/"):
        folder, fault = case.tidy(folder), "does not exist"
        fix = "correct the path, or add it only if `os.path.isdir` finds it"
    message = f"the program adds `{folder}` as a folder for DLLs, which {fault}"
    return Explanation(message, Basis.SEEN, fix=Fix(fix), covers=[failure])


def _explain_opened_by_program(case: Case, failure: NotFound) -> Explanation:
    path, name = failure.name, posixpath.basename(failure.name)
    notes = [*_notes_on_other_versions(case, name), search_trail(case, failure)]
    if path == name:
        message = f"the program opens `{name}`, which is not installed"
        # A search such as `find_library` takes any version, and leaves no trail.
        wanted = name if failure.trail else case.platform.libraries.usual_soname(name)
        fix = supply_fix(case, [wanted])
        if lost := lost_namesake(case, name):
            notes.insert(0, f"{lost[0]} lists {lost[1]}, but {absence_of(case.target, lost[1])}")
            fix = any_of(reinstall_fix(case.target, lost[0]), fix)
    else:
        message = f"the program opens `{name}`, but there is no {case.tidy(path)}"
        owner = case.target.installed.owner(path)
        fix = reinstall_fix(case.target, owner) if owner else Fix("build it, or correct the path")
    return Explanation(message, Basis.LIKELY, notes=notes, fix=fix, covers=[failure])


def inspect_opened(case: Case, name: str) -> Iterator[Explanation]:
    if not is_cudnn(name) and not case.copies_of(name):
        # It is of no use without the ones that it links.
        linked = (one.name for one in case.attempt.load.failures if isinstance(one, NotFound))
        yield Explanation(
            f"opens `{name}` at run time, and it is not installed",
            Basis.LIKELY,
            severity="warning",
            notes=_notes_on_other_versions(case, name),
            fix=supply_fix(case, [*filter(nvidia.family, linked), name]),
            file=case.path,
        )


def _supplier_and_fix(case: Case, failure: NotFound, names: list[str]) -> tuple[str | None, Fix]:
    """Return a note on who should have supplied a library, if known, and the fix."""
    consumer = failure.consumer
    assert consumer
    supply = supply_fix(case, names, consumer)
    if not lost_file(case, names[0]) and (fitting := _fitting_release(case, consumer, names[0])):
        note, install = fitting
        if install is None:
            return note, supply
        return note, remedy(
            case.platform, supply.summary, install, alternatives=supply.alternatives
        )
    if restored := next(restoring_fixes(case, consumer, names), None):
        return restored
    if misnamed := _copy_without_link(case, names[0]):
        link = posixpath.join(posixpath.dirname(misnamed), names[0])
        command = f"ln -s {shell_path(posixpath.basename(misnamed))} {shell_path(link)}"
        summary = "give it that name too; in a wheel, which has no links, rename it"
        return None, link_fix(case, failure, misnamed) or Fix(summary, commands=(command,))
    if headless := without_windows_fix(case, consumer, names):
        return None, any_of(headless, supply)
    if dead := dead_links(case, failure):
        gone = shell_path(case.target.tree.real_path(dead[0]))
        return None, Fix(f"put {gone} back, or point the link at the library's new place")
    return None, supply


def _fitting_release(
    case: Case, consumer: Loaded, name: str
) -> tuple[str | None, Install | None] | None:
    """Return a note on the release of an absent framework that a file needs, and its install."""

    kind = next((kind for kind in FRAMEWORKS if kind.has_library(name)), None)
    if kind is None:
        return None
    catalogue, fits = case.catalogue, case.releases_for(consumer).get(kind.module)
    if not fits:
        return history.beyond_catalogue(catalogue, kind.module, kind.title), None
    note = (
        f"{kind.title} {history.span(fits)} has its symbols, which is necessary but not sufficient"
    )
    owner = case.distribution_of(consumer)
    asked = requirements_on(case.target, owner, kind.distribution_names) if owner else []
    allowed = list(asked[0].specifier.filter(fits)) if asked else []
    wanted = f"{kind.module}=={(allowed or fits)[-1]}"
    return note, Installer.of(case.target, owner).install(wanted)._replace(moves=wanted)


def _is_import_from(reference: Import, names: list[str]) -> bool:
    if reference.version or reference.library:
        return reference.library in names
    if any(kind.has_library(names[0]) and kind.has_symbol(reference.name) for kind in FRAMEWORKS):
        return True
    known = known_library(reference.name)
    return known is not None and any(name.startswith(f"{known.stem}.so") for name in names)


def _notes_on_other_versions(case: Case, name: str) -> list[str]:
    notes = []
    for path in case.session.libraries.relatives(name, case.path)[:2]:
        image = case.target.library(path)
        if nvidia.is_stub(path):
            notes.append(f"{path} is a stub to link against, and must not be used to run")
        elif image and image.name == name:
            notes.append(f"{path} is that library, but lacks the link `{name}` that ldconfig makes")
        else:
            notes.append(f"{case.describe(path)} is another version, and cannot stand in for it")
    return notes


def _copy_without_link(case: Case, name: str) -> str | None:
    """Return a file that has this SONAME, but no link of that name."""
    finder = case.session.libraries
    relatives = finder.usable(finder.relatives(name, case.path)) if "/" not in name else {}
    return next((p for p, b in relatives.items() if b.name == name and not nvidia.is_stub(p)), None)


def _dependency_chain_note(consumer: Loaded | None) -> str:
    names = [loaded.file_name for loaded in consumer.lineage()][::-1] if consumer else []
    return f"it is reached through {' -> '.join(names)}" if len(names) > 1 else ""


def inspect_gpu(case: "GpuCase") -> Iterator[Explanation]:
    from symcheck.remedies.gpu import libraries_fix

    outcomes = {"warning": "some of its operations will fail", "note": "it runs well without"}
    for severity, names in case.missing_by_severity(is_absent=True):
        if not all(map(is_cudnn, names)):
            others = (
                case.session.libraries.relatives(name, case.framework.folder)[:1] for name in names
            )
            notes = [
                f"{case.describe(p)} is another version, and cannot stand in"
                for o in others
                for p in o
            ]
            verb = "is" if len(names) == 1 else "are"
            yield Explanation(
                f"needs {listing(names, len(names))}, which {verb} not installed",
                Basis.LIKELY,
                severity,
                notes=[outcomes.get(severity), *notes[:2]],
                fix=libraries_fix(case, names),
                libraries=names,
            )


def inspect_libdevice(case: "GpuCase") -> Iterator[Explanation]:
    from symcheck.remedies.gpu import libraries_fix

    roots, tree = list(case.framework.libdevice_roots()), case.target.tree
    paths = (f"{root}/nvvm/libdevice/{_LIBDEVICE}" for root in roots)
    if roots and not any(map(tree.exists, (*paths, _LIBDEVICE))):
        has_extra = case.framework.library_requirements() and not nvidia.is_jetson(case.target)
        yield Explanation(
            f"XLA needs `{_LIBDEVICE}`, which is not installed",
            Basis.LIKELY,
            "warning",
            notes=["the GPU is listed, and a kernel that XLA compiles for it fails"],
            fix=any_of(libraries_fix(case, [_LIBDEVICE]), _NAME_TOOLKIT)
            if has_extra
            else _NAME_TOOLKIT,
        )


@CAUSE.on(Suspicion.ABSENT)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    library = lead.library
    if case.error.dialect is Dialect.WINDOWS or library.endswith(".dll"):
        fix = Fix("install what supplies the DLL: often the Visual C++ Redistributable, or CUDA")
        if library.lower() in _MEDIA_DLLS or "cv2" in (
            case.error.module,
            *case.clues.packages_imported[-1:],
        ):
            fix = any_of(_MEDIA_FEATURES, fix)
    elif case.is_linux and library:
        is_search = case.error.kind is ErrorKind.LIBRARY_NOT_LOCATED
        wanted = case.platform.libraries.usual_soname(library) if is_search else library
        fix = supply_fix(case, [wanted])
    else:
        by_brew = system_fix(case, [library], "install it with Homebrew")
        fix = by_brew or Fix("install the package that has it")
    notes = [lead.note, confirming.by_search(case, library, "finds nothing")]
    message = _headline([library]) if library else CAUSE.summary
    yield Explanation(message, Basis.POSSIBLE, notes=notes, fix=fix)


@CAUSE.on(Suspicion.PLUGIN_LACKS_LIBRARY)
def read_qt_plugin(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    fix = Fix("install the library that Qt names when `QT_DEBUG_PLUGINS=1` is set")
    note = None
    if "xcb" in lead.library:
        note = (
            "Qt's wheels leave the X11 libraries to the system; the fix has those most often absent"
        )
        fix = supply_fix(case, list(map(case.platform.libraries.usual_soname, X11_LIBRARIES)))
    test = confirming.by_command("QT_DEBUG_PLUGINS=1 python SCRIPT", "names a missing library")
    message = f"Qt's plugin {lead.title} needs a library that is not installed"
    yield Explanation(message, Basis.POSSIBLE, notes=[note, test], fix=fix)


@CAUSE.on(ErrorKind.NO_TOOLKIT)
def read_missing_toolkit(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    if case.library == "libdevice":
        install = Installer.in_log(case).install(f"nvidia-cuda-nvcc-cu{case.cuda or nvidia.USUAL}")
        wheel = remedy(case.platform, "install the wheel that has it", install)
        message = f"XLA does not find `{_LIBDEVICE}`"
        fix = any_of(wheel, _NAME_TOOLKIT) if case.cuda in (None, 11, 12) else _NAME_TOOLKIT
    else:
        message = "the build needs the CUDA toolkit, and finds no nvcc"
        fix = Fix("install the toolkit of torch's CUDA, and set CUDA_HOME to its folder")
    note = (
        "the message is the same with a CPU build of torch" if case.library != "libdevice" else ""
    )
    yield Explanation(message, Basis.LIKELY, notes=[note], fix=fix)
