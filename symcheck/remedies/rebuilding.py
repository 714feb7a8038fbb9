"""How to build a file again so that the change takes effect."""

import os
from collections.abc import Sequence

from symcheck.evidence.case import Case
from symcheck.evidence.log_case import LogCase
from symcheck.evidence.project import is_installed, project_root
from symcheck.loading.objects import Loaded
from symcheck.platforms.platform import Platform
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report import Fix
from symcheck.simulation.changes import SwitchAbi
from symcheck.wording import shell_path


def rebuild_fix(case: Case, consumer: Loaded | None, purpose: str) -> Fix:
    """`purpose` completes "rebuild it ...", as in "against the installed torch"."""
    distribution = case.distribution_of(consumer)
    if distribution:
        installer = Installer.of(case.target, distribution)
        requirement = f"{distribution.name}=={distribution.version.partition('+')[0]}"
        summary = f"rebuild {distribution.name} from source, {purpose}"
        return remedy(case.platform, summary, installer.rebuild(requirement))
    commands = stale_build_commands(case, consumer)
    start = "delete the old build, then rebuild it" if commands else "rebuild it"
    return Fix(f"{start} {purpose}", commands=commands)


def logged_rebuild_fix(case: LogCase, purpose: str) -> Fix:
    """The same from a log, which gives only an import name. That is no name to install by."""
    if not case.package or case.host:
        return Fix(f"delete the old build, then rebuild it {purpose}")
    name = subject = case.package.lower().replace("_", "-")
    if case.clues.version_of(name) is None:
        name, subject = "PACKAGE", f"the PACKAGE that has `{case.package}`"
    summary = f"rebuild {subject} from source, {purpose}"
    return remedy(case.platform, summary, Installer.in_log(case).rebuild(name))


def switch_abi_fix(platform: Platform, change: SwitchAbi, commands: Sequence[str] = ()) -> Fix:
    summary = "delete the old object files, then compile every source, CUDA ones too, with"
    return remedy(platform, summary, change, commands=commands)


def stale_build_commands(case: Case, consumer: Loaded | None) -> tuple[str, ...]:
    """Build tools do not notice new flags or headers, and would use the old objects again."""
    target = case.target
    if consumer is None or is_installed(target, consumer.path):
        return ()
    folder = os.path.dirname(target.tree.absolute(consumer.path))
    cache = target.variables.get("TORCH_EXTENSIONS_DIR")
    in_cache = "/torch_extensions/" in folder or (
        cache and folder.startswith(f"{cache.rstrip('/')}/")
    )
    if in_cache and target.tree.exists(f"{folder}/build.ninja"):
        stale = [folder]
    else:  # only what setuptools makes: any other folder might hold the user's own files
        stale = target.tree.glob(project_root(target, folder), "build/temp.*")
    return tuple(f"rm -r {shell_path(path)}" for path in stale)
