"""How to build a file again so that the change takes effect."""

import os
from collections.abc import Sequence

from symcheck.evidence.case import Case
from symcheck.evidence.project import is_installed, project_root
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.search_paths import expand
from symcheck.remedies.build_systems import flag_fix, rpath_flag
from symcheck.remedies.install import Installer, shell_path
from symcheck.report import Fix


def rebuild_fix(case: Case, owner: Loaded | None, purpose: str) -> Fix:
    """`purpose` completes "rebuild it ...", as in "against the installed torch"."""
    distribution = case.distribution_of(owner)
    if distribution:
        installer = Installer.of(case.target, distribution)
        requirement = f"{distribution.name}=={distribution.version.partition('+')[0]}"
        summary = f"rebuild {distribution.name} from source, {purpose}"
        return Fix(summary, commands=(installer.rebuild(requirement),))
    commands = stale_build_commands(case, owner)
    start = "delete the old build, then rebuild it" if commands else "rebuild it"
    return Fix(f"{start} {purpose}", commands=commands)


def stale_build_commands(case: Case, owner: Loaded | None) -> tuple[str, ...]:
    """Build tools do not notice new flags or headers, and would use the old objects again."""
    target = case.target
    if owner is None or is_installed(target, owner.path):
        return ()
    folder = os.path.dirname(os.path.abspath(owner.path))
    cache = target.variables.get("TORCH_EXTENSIONS_DIR")
    in_cache = "/torch_extensions/" in folder or (
        cache and folder.startswith(f"{cache.rstrip('/')}/")
    )
    if in_cache and target.tree.exists(f"{folder}/build.ninja"):
        stale = [folder]
    else:  # only what setuptools makes: any other folder might hold the user's own files
        stale = target.tree.glob(project_root(target, folder), "build/temp.*")
    return tuple(f"rm -r {shell_path(path)}" for path in stale)


def search_entry(case: Case, owner: Loaded, folder: str) -> str:
    """The folder as a RUNPATH entry: relative to the file, where the two would move together."""
    target, real = case.target, case.target.tree.real_path
    origin, real_folder = real(owner.origin), real(folder)
    if is_installed(target, origin):
        together = f"{real_folder}/".startswith(f"{real(target.prefix)}/")
    else:
        top = project_root(target, origin)
        top = os.path.dirname(top) if top == origin else top
        inside = f"{real_folder}/".startswith(f"{top}/") and top not in ("/", "/usr")
        together = inside and not is_installed(target, real_folder)
    if not together:
        return folder
    return "$ORIGIN" if origin == real_folder else f"$ORIGIN/{os.path.relpath(real_folder, origin)}"


def runpath_fix(
    case: Case,
    owner: Loaded,
    folders: Sequence[str],
    alternatives: Sequence[Fix] = (),
    displaced: Loaded | None = None,
) -> Fix:
    """`displaced` is the copy that the file finds today, and must stop finding."""
    entries = [search_entry(case, owner, folder) for folder in folders]
    kept = owner.image.search_path
    old_style = "--force-rpath " * (owner.image.runpath is None and bool(kept))
    value = shell_path(":".join([*entries, *filter(None, [kept])]))
    patch = f"patchelf {old_style}--set-rpath {value} {shell_path(case.tidy(owner.path))}"
    patched = Fix("set that path in the file as it is", commands=(patch,))
    subject = "it" if owner is case.root else f"`{owner.file_name}`"
    system, real = case.target.system, case.target.tree.real_path
    wrong = real(os.path.dirname(displaced.path)) if displaced else None
    leading_there = [e for e in kept.split(":") if e and real(expand(e, owner, system)) == wrong]
    place = ", ahead of any other" if leading_there else ""
    if leading_there and ":" in kept:  # they may have been given as one option
        entries += [entry for entry in kept.split(":") if entry not in leading_there]
        leading_there.append(kept)
    return flag_fix(
        f"link {subject} with this search path{place}",
        link_flags=[rpath_flag(entry) for entry in dict.fromkeys(entries)],
        remove_flags=[f"-Wl,-rpath,{entry}" for entry in leading_there],
        alternatives=[patched, *alternatives],
    )
