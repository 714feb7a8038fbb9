"""A package imports a compiled module that is not there."""

import posixpath
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.log_case import LogCase
from symcheck.evidence.libraries.optional_modules import OPTIONAL_MODULES
from symcheck.evidence.packages.requirements import Unmet, unmet_requirements
from symcheck.formats.names import is_library_name
from symcheck.leads.lead import Lead, Suspicion
from symcheck.packages.distributions import canonical_name, project_in
from symcheck.packages.module_names import is_named_for, requirement_for
from symcheck.packages.standard_library import REMOVED_IN, is_removed
from symcheck.programs.steps import FindLibrary, FindModule, LookUp
from symcheck.remedies import confirming
from symcheck.remedies.install import Installer, reinstall_fix, requirement_fix
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.search.owners import absence_of
from symcheck.search.project import is_installed, project_files, project_root
from symcheck.targets.target import Target
from symcheck.wording import dotted, listing, shell_path

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "module-not-found",
    "the package imports a compiled module that is not there",
    """\
The module was never built, was left out of the wheel, or has been deleted. Some packages go on with
their installation when the compiler or CUDA is missing, and say so only in the build's output. A
module of the standard library, such as `_ssl`, is left out if Python is built without its library's
headers. A program's import of a package that is not installed at all has this cause too.
So has a requirement that is not installed, which is a warning while no import is seen to need it.

Install or build the package again, and read that output. If the file is there under another
Python's name, the cause is `python-abi`; if it is in another copy of the package,
`module-shadowed`.""",
)


_AGAIN = Fix("install or build the package again, and see that the build makes that module")
_INCLUDE = Fix(
    "see that the build makes it and the wheel includes it; a stale `build/` can hide that"
)
_ALIKE = 0.65  # as `yaml` is to `pyyaml`, and `dateutil` to `python-dateutil`
_SOURCES = (".pyx", ".c", ".cc", ".cpp", ".cu", ".f90", ".i")


def explain(target: Target, step: FindModule) -> Iterator[Explanation]:
    package, _, name = step.name.rpartition(".")
    sources = (f"{folder}/{name}{suffix}" for folder in step.folders for suffix in _SOURCES)
    note, fix = None, Fix("install it, or name the environment that has it with `--python PATH`")
    if lost := target.lost_module(name, step.folders) or target.lost_source(name, step.folders):
        owner, path = lost
        note = f"{owner} lists {path}, but {absence_of(target, path)}"
        fix = reinstall_fix(target, owner)
    elif step.name in OPTIONAL_MODULES:
        note, fix = "this Python was built without it", _headers_fix(step.name)
    elif is_removed(step.name, target.interpreter.version):
        note = f"Python {dotted(REMOVED_IN[step.name])} has removed it from the standard library"
        fix = _replacement_fix(target, step.name)
    elif target.system.lacks_python and not target.stands_in_for:
        note, fix = (
            "this tree has no Python",
            Fix("install Python in it, or name it with `--python`"),
        )
    elif built := _built_elsewhere(target, step):
        folder = posixpath.dirname(built)
        note = f"it has been built, as {built}, where Python does not look for it"
        link = f"ln -s {shell_path(built)} {shell_path(step.folders[0])}/"
        by_path = Fix(f"add {shell_path(folder)} to `sys.path`")
        fix = Fix("put it in its package", commands=(link,)) if package else by_path
    elif source := next(filter(target.tree.is_file, sources), None):
        note, fix = f"its source, {source}, has not been built", _build_fix(target, source)
    elif unmet := _requirement_behind(target, step):
        state = (
            f"but {unmet.installed} is installed" if unmet.installed else "which is not installed"
        )
        note = f"{unmet.user} requires `{unmet.wanted}`, {state}"
        fix = requirement_fix(target, unmet)
    elif wanted := _known_requirement(target, step):
        note = f"it is not installed for {target.interpreter.path}"
        fix = any_of(
            remedy(
                target.platform,
                f"install {project_in(wanted)}",
                Installer.of(target).install(wanted),
            ),
            fix,
        )
    elif package:
        note = f"it is not in {listing(step.folders)}" if step.folders else None
        is_own = step.folders and not is_installed(target, step.folders[0])
        fix = _build_fix(target, f"{step.folders[0]}/{name}") if is_own else _AGAIN
    elif target.import_path.bundles:
        fix = Fix("add the project that has it to the requirements")
    elif target.stands_in_for:
        note, fix = "a stand-in has no packages of its own", Fix("pass its wheel with `--with`")
    else:
        note = f"it is not installed for {target.interpreter.path}"
    basis = Basis.SEEN if lost else Basis.LIKELY
    closed = [folder for folder in step.folders if not target.tree.may_read(f"{folder}/{name}.py")]
    notes = [
        note,
        f"it may be in {listing(closed)}, which this user may not enter" if closed else "",
    ]
    yield Explanation(f"there is no module `{step.name}`", basis, notes=notes, fix=fix)


def _requirement_behind(target: Target, step: FindModule) -> Unmet | None:
    """Return the unmet requirement that is named like the module, or the importer's only one."""
    user = target.installed.owner_of_module(step.importer)
    own = list(unmet_requirements(target, user)) if user else []
    module = canonical_name(step.name.strip("_"))
    known = project_in(requirement_for(step.name) or module)

    def likeness(unmet: Unmet) -> float:
        name = canonical_name(unmet.requirement.name)
        return 1 if name == known else SequenceMatcher(None, module, name).ratio()

    if (best := max(own, key=likeness, default=None)) and likeness(best) >= _ALIKE:
        return best
    # A package may count on a requirement of another.
    others = (one for user in target.installed.all for one in unmet_requirements(target, user))
    absent = [one for one in own if not one.installed]
    only = absent[0] if len(absent) == 1 and "." not in step.name else None
    return next((one for one in others if likeness(one) == 1), only)


def _known_requirement(target: Target, step: FindModule) -> str | None:
    """Return what to install for a well-known module, unless that would change nothing."""
    is_installable = target.import_path.bundles or not target.stands_in_for
    wanted = requirement_for(step.name) if is_installable else None
    return wanted if wanted and ("<" in wanted or not target.installed.get(wanted)) else None


def inspect_requirement(target: Target, unmet: Unmet) -> Iterator[Explanation]:
    if not unmet.installed:
        message = f"{unmet.user} requires `{unmet.wanted}`, which is not installed"
        yield Explanation(message, Basis.SEEN, "warning", fix=requirement_fix(target, unmet))


def _replacement_fix(target: Target, module: str) -> Fix:
    newer = Fix("use a release of its importer that does without it, or an older Python")
    if not (wanted := requirement_for(module)):
        return newer
    summary = f"install {project_in(wanted)}"
    if target.stands_in_for and not target.import_path.bundles:
        return any_of(Fix(f"{summary}, and pass its wheel with `--with`"), newer)
    return any_of(remedy(target.platform, summary, Installer.of(target).install(wanted)), newer)


def _headers_fix(module: str) -> Fix:
    summary = "install its library's headers, then build Python again; on Debian or Ubuntu"
    return Fix(summary, commands=(f"apt-get install {OPTIONAL_MODULES[module]}",))


def _built_elsewhere(target: Target, step: FindModule) -> str | None:
    """Return a built copy of the module elsewhere in the project, such as its build folder."""
    name = step.name.rpartition(".")[2]
    files = (file for folder in step.folders[:1] for file in project_files(target, folder))
    wanted = {name + suffix for suffix in target.interpreter.suffixes}
    return next((file for file in files if posixpath.basename(file) in wanted), None)


def _build_fix(target: Target, path: str) -> Fix:
    top = project_root(target, posixpath.dirname(path))
    if is_installed(target, path):
        return _AGAIN
    if not any(target.tree.is_file(f"{top}/{name}") for name in ("setup.py", "pyproject.toml")):
        return Fix("run the project's build, which has to make that module")
    return remedy(target.platform, "build it in place", Installer.of(target).editable(top))


@CAUSE.on(Suspicion.NOT_BUILT)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    module = case.error.module or "NAME"
    fixes = [_AGAIN]
    if module in OPTIONAL_MODULES:
        fixes = [_headers_fix(module)]
    elif lead.library:
        fixes.insert(0, Fix(f"install the release of `{lead.library}` that its importer is for"))
    pattern = f"{module.rpartition('.')[2]}.*"
    yield Explanation(
        f"there is no module `{module}`",
        Basis.POSSIBLE,
        notes=[lead.note, confirming.by_search(case, pattern, "finds none in the package")],
        fix=any_of(*fixes),
    )


def audit(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report modules that a wheel imports and lacks. `wheel-tag` reports misnamed ones."""
    if not case.can_be_loaded:
        return
    modules = (name for name in case.wheel.members if name.endswith((".so", ".pyd")))
    held = {name.partition(".")[0].replace("/", ".") for name in modules}
    imports = case.package_imports
    for event in imports.missing:
        assert not isinstance(event.step, LookUp)
        name = event.step.name.removeprefix(f"{case.site}/")
        message, fix = f"its code needs `{name}`, which is not in it", _INCLUDE
        if isinstance(event.step, FindLibrary) and event.step.is_relative_folder:
            message = f"its code adds `{name}` as a folder for DLLs, which is not an absolute path"
            fix = Fix("make it absolute, starting from `__file__`")
        elif command := imports.command_behind(event):
            message = f"its command `{command}` runs `{name}`, which is not in it"
            fix = any_of(Fix("correct that entry of `[project.scripts]`"), _INCLUDE)
        if name not in held:
            yield Explanation(
                message,
                Basis.LIKELY,
                notes=[imports.chain_to(event.context)],
                fix=fix,
                import_error=(event.error or "").replace(f"{case.site}/", ""),
            )


def audit_data(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report the data files that a wheel's import reads, and that were left out of it."""
    imports = case.package_imports
    for name, context in imports.absent_files.items() if case.can_be_loaded else ():
        yield Explanation(
            f"its import reads `{name}`, which is not in it",
            Basis.LIKELY,
            notes=[imports.chain_to(context)],
            fix=Fix("include it in the wheel; with setuptools, list it under `package-data`"),
            import_error=f"No such file or directory: {name!r}",
        )


def audit_endings(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report a platform wheel without the library that it wraps, or a `raise` on import."""
    if not case.can_be_loaded:
        return
    imports = case.package_imports
    has_library = any(map(is_library_name, case.wheel.members))
    is_hollow = case.tags.machines and not (has_library or imports.missing)
    if is_hollow and (event := imports.wrapped_library):
        yield Explanation(
            f"its import opens the library `{event.stem}`, but it holds no library",
            Basis.LIKELY,
            notes=[imports.chain_to(event.context)],
            fix=_INCLUDE,
            doubt="its library is not in it",
        )
    elif context := imports.own_exception:
        yield Explanation(
            "its import seems to raise an exception of its own here",
            Basis.POSSIBLE,
            "note",
            notes=[imports.chain_to(context)],
            fix=Fix("if it is for one system or Python only, say so in its tags or metadata"),
            doubt="its import seems to raise an exception",
        )


def audit_plugins(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report the entry points for other programs whose module is not in the wheel."""
    imports, finder = case.package_imports, case.target.module_finder([case.site])
    for group, module in case.wheel.plugins if case.can_be_loaded else ():
        is_own = module.partition(".")[0] in imports.sources.tops and not imports.absent_relatives
        if is_own and not finder.find(module):
            message = f"its entry point for `{group}` names `{module}`, which is not in it"
            fix = any_of(Fix("correct that entry of `[project.entry-points]`"), _INCLUDE)
            yield Explanation(message, Basis.LIKELY, "warning", fix=fix)


def audit_empty(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report a wheel with nothing but metadata, unless it is there for its requirements."""
    wheel, required = case.wheel, case.dependencies.direct
    if any(not name.startswith(f"{wheel.info_folder}/") for name in wheel.members):
        return
    module = wheel.name.replace("-", "_")
    is_promised = re.search(rf"(?i)\b(import|from) {module}\b", wheel.info_text("METADATA"))
    is_supplied = any(is_named_for(one.name, module) for one in required)
    if required and (is_supplied or not is_promised):
        return
    if not _is_for_abi(case) or required:  # otherwise it is an error
        note = f"its description imports `{module}`" if is_promised else "it requires nothing"
        fix = Fix("see that the build finds the package, as it may not in a `src` layout")
        yield Explanation("it installs no code", Basis.SEEN, "warning", notes=[note], fix=fix)


def _is_for_abi(case: "WheelCase") -> bool:
    is_tagged = any(abi.startswith(("cp", "abi3")) for abi in case.tags.abis)
    return is_tagged and bool(case.tags.machines) and case.can_be_loaded


def audit_unloaded(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report missing modules in a wheel for, say, PyPy, from unconditional imports alone."""
    if case.can_be_loaded or not case.tags.machines or case.package_imports.absent_relatives:
        return
    for name in case.package_imports.sources.lost_on_import():
        message, error = f"its code needs `{name}`, which is not in it", f"No module named {name!r}"
        yield Explanation(message, Basis.LIKELY, fix=_INCLUDE, import_error=error)


def audit_without_binaries(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    """Report a wheel that is tagged for CPython's ABI, but holds no extension module."""
    is_compiled = case.wheel.binaries or any(
        n.endswith((".pyd", ".pyc")) for n in case.wheel.members
    )
    if is_compiled or not _is_for_abi(case):
        return
    imports = case.package_imports
    if imports.missing or imports.absent_relatives:
        return
    message = f"it is tagged `{'.'.join(case.tags.abis)}`, but holds no extension module"
    if lost := imports.sources.lost_in_functions():
        note = f"its functions import {listing(lost)}"
        yield Explanation(message, Basis.LIKELY, notes=[note], fix=_INCLUDE)
    elif not (imports.sources.tops or case.dependencies.direct):
        note = "it has no Python code either, and requires nothing"
        yield Explanation(message, Basis.LIKELY, notes=[note], fix=_INCLUDE)
    elif lost := imports.sources.lost_anywhere():  # an optional extension's build has failed
        note = f"its code tries to import {listing(lost)}"
        yield Explanation(message, Basis.SEEN, "warning", notes=[note], fix=_INCLUDE)
    elif imports.sources.tops:
        yield Explanation(message, Basis.SEEN, "note", fix=_INCLUDE)
