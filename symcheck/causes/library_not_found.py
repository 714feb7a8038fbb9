"""A needed library is nowhere to be found."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.known_libraries import SYSTEM_PACKAGES, known_library
from symcheck.evidence.packaged import owed
from symcheck.formats.elf.symbols import Reference
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.loading.failures import NotFound, Unresolved
from symcheck.loading.objects import Loaded, SearchStep
from symcheck.remedies.install import Installer, shell_path
from symcheck.report import Fix
from symcheck.wording import count, listing

CAUSE = Cause(
    "library-not-found",
    "a needed library is nowhere on the machine",
    """\
The loader tries, in order: the RPATH of the file and of those that loaded it (unless it has a
RUNPATH), LD_LIBRARY_PATH, the file's RUNPATH, `/etc/ld.so.cache`, and the default folders. It never
looks beside the file unless a search path says `$ORIGIN`. symcheck also searched the environment,
the file's project and the usual library folders.

Install the package that has the library. The number after `.so` has to match: another version is
another library, and a link to it does not make it the right one. `libcuda.so.1` comes with the GPU
driver, not with CUDA; the stub in the toolkit is for linking only.

A CUDA library that a file opens at run time gets a warning, since the import itself succeeds.""",
)

_FOLDERS_SHOWN = 6
_NO_FOLDER = "no such folder"


def headline(names: list[str]) -> str:
    return f"needs {listing(names)}, which {'is' if len(names) == 1 else 'are'} not installed"


def explain(case: Case) -> Iterator[Explanation]:
    missing = case.failures(NotFound)
    if not missing:
        return
    first = missing[0]
    group = [
        f for f in missing if f.consumer is first.consumer and _kind(f.name) == _kind(first.name)
    ]
    names = [failure.name for failure in group]
    if first.consumer is None:
        message = f"cannot be opened: {first.message.rpartition(': ')[2].lower()}"
    else:
        message = case.about(first.consumer, headline(names))
    notes = [
        f"it needs all of: {', '.join(names)}" * (len(names) > 4),
        _chain(first.consumer),
        *_dangling_links(case, first),
        *(note for name in names[:4] for note in other_versions(case, name)),
        search_trail(case, first),
    ]
    subject = first.consumer.path if first.consumer else None
    fix = install_fix(case, names) if first.consumer else None
    if first.consumer and (fitting := _fitting_release(case, first.consumer, names[0])):
        notes.insert(0, fitting[0])
        fix = fix and replace(fix, commands=fitting[1] or fix.commands)
    elif denied := [step.place for step in first.trail if step.remark == "permission denied"]:
        message = case.about(first.consumer, f"needs `{names[0]}`, but may not read {denied[0]}")
        fix = Fix("let this user read that folder and the library, or run it as one who can")
    elif first.consumer and (debt := owed(case, first.consumer, names[0])):
        notes.insert(0, debt[0])
        fix = debt[1]
    elif first.consumer and (misnamed := _misnamed(case, names[0])):
        link = os.path.join(os.path.dirname(misnamed), names[0])
        command = f"ln -s {shell_path(os.path.basename(misnamed))} {shell_path(link)}"
        fix = Fix(
            "give it that name too; in a wheel, which has no links, rename it", commands=(command,)
        )
    symbols = [f for f in case.failures(Unresolved) if _belongs_to(f.reference, names)]
    finding = CAUSE.finding(
        message, "likely", symbols=names_of(symbols), notes=notes, fix=fix, subject=subject
    )
    yield Explanation(finding, [*group, *symbols])


def search_trail(case: Case, failure: NotFound) -> str:
    lines = []
    for number, (route, group) in enumerate(groupby(failure.trail, key=lambda step: step.route), 1):
        steps = sorted(group, key=lambda step: step.remark == _NO_FOLDER)
        absent = sum(step.remark == _NO_FOLDER for step in steps)
        if absent > 2:  # Bazel leaves dozens of long dead entries; -v has them all
            steps = steps[:-absent]
        places = list(dict.fromkeys(_place(case, step) for step in steps))
        if len(places) > _FOLDERS_SHOWN:
            places[_FOLDERS_SHOWN - 1 :] = [count(len(places) - _FOLDERS_SHOWN + 1, "more folder")]
        places += [f"{absent} folders that do not exist"] * (absent > 2)
        lines.append(f"{number}. {route}: {', '.join(places)}")
    return "\n".join(["the loader looks in these places, in order", *lines]) if lines else ""


def install_fix(case: Case, names: list[str]) -> Fix:
    edges = case.attempt.load.after.edges.values()
    cuda = nvidia.cuda_major([*names, *(edge.name for group in edges for edge in group)])
    return supply_fix(names, cuda, Installer.of(case.target))


def supply_fix(names: list[str], cuda: int | None, installer: Installer) -> Fix:
    kind = _kind(names[0])
    if kind == "driver":
        return Fix("run it where the NVIDIA driver is installed; in a container, pass `--gpus all`")
    if kind == "cuda":
        wheels = [wheel for name in names if (wheel := nvidia.wheel_for(name, cuda))]
        if wheels:
            summary = "install NVIDIA's wheels; then check again, to see that they are found"
            return Fix(summary, commands=(installer.install(*dict.fromkeys(wheels)),))
        return Fix(f"install the toolkit of CUDA {cuda}" if cuda else "install the CUDA toolkit")
    if kind != "other":
        choose = Fix("name the environment that has it, with `--python PATH`")
        return Fix(f"install {kind}", commands=(installer.install(kind),), alternatives=(choose,))
    packages = [SYSTEM_PACKAGES.get(name.partition(".so")[0]) for name in names]
    if all(packages):
        debian, fedora = (" ".join(dict.fromkeys(p[n] for p in packages if p)) for n in (0, 1))
        on_fedora = Fix("on Fedora or RHEL", commands=(f"dnf install {fedora}",))
        return Fix(
            "on Debian or Ubuntu",
            commands=(f"apt-get install {debian}",),
            alternatives=(on_fedora,),
        )
    name = shlex.quote("/" + os.path.basename(names[0]))
    summary = "install the package that has it, or ship it with the file; to find the package"
    return Fix(summary, commands=(f"apt-file search {name}",))


def _fitting_release(case: Case, owner: Loaded, name: str) -> tuple[str, tuple[str, ...]] | None:
    """For a framework that is not installed: which release the file wants, and the command."""
    from symcheck.evidence import history

    kind = next((kind for kind in FRAMEWORKS if kind.has_library(name)), None)
    if kind is None:
        return None
    catalogue, fits = case.session.catalogue, case.releases_for(owner).get(kind.module)
    if not fits:
        return history.beyond_catalogue(catalogue, kind.module, kind.title), ()
    note = (
        f"{kind.title} {history.span(fits)} has its symbols, which is necessary but not sufficient"
    )
    return note, (Installer.of(case.target).install(f"{kind.module}=={fits[-1]}"),)


def _belongs_to(reference: Reference, names: list[str]) -> bool:
    if reference.requirement:
        return reference.requirement.file in names
    if any(kind.has_library(names[0]) and kind.has_symbol(reference.name) for kind in FRAMEWORKS):
        return True
    known = known_library(reference.name)
    return known is not None and any(name.startswith(f"{known.stem}.so") for name in names)


def _kind(name: str) -> str:
    """Libraries of one kind have one remedy."""
    if nvidia.is_driver(name):
        return "driver"
    if nvidia.family(name):
        return "cuda"
    return next((kind.module for kind in FRAMEWORKS if kind.has_library(name)), "other")


def other_versions(case: Case, name: str) -> list[str]:
    notes = []
    for path in case.session.libraries.relatives(name, case.path)[:2]:
        image = case.target.library(path)
        if nvidia.is_stub(path):
            notes.append(f"{path} is a stub to link against, and must not be used to run")
        elif image and image.soname == name:
            notes.append(f"{path} is that library, but lacks the link `{name}` that ldconfig makes")
        else:
            notes.append(f"{case.describe(path)} is another version, and cannot stand in for it")
    return notes


def _misnamed(case: Case, name: str) -> str | None:
    """A file that has the name as its SONAME, and under no link."""
    finder = case.session.libraries
    relatives = finder.usable(finder.relatives(name, case.path)) if "/" not in name else {}
    return next(
        (p for p, b in relatives.items() if b.soname == name and not nvidia.is_stub(p)), None
    )


def _dangling_links(case: Case, failure: NotFound) -> list[str]:
    tree, places = case.target.tree, (step.place for step in failure.trail[:_FOLDERS_SHOWN])
    paths = [f"{place}/{failure.name}" for place in places if failure.name in tree.names(place)]
    dead = [path for path in paths if not tree.exists(path)]
    return [
        f"{case.tidy(path)} is a link to {tree.real_path(path)}, which is gone" for path in dead
    ]


def _chain(consumer: Loaded | None) -> str:
    names = [loaded.file_name for loaded in consumer.lineage()][::-1] if consumer else []
    return f"it is reached through {' -> '.join(names)}" if len(names) > 1 else ""


def _place(case: Case, step: SearchStep) -> str:
    return case.tidy(step.place) + (f" ({step.remark})" if step.remark else "")
