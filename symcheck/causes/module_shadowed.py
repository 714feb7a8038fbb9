"""A checkout or a stray file hides the built copy of a package."""

import posixpath
from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead, Suspicion
from symcheck.programs.steps import FindModule
from symcheck.remedies import confirming
from symcheck.remedies.foreign_folders import pythonpath_entry, pythonpath_fix
from symcheck.remedies.install import Installer
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.search.project import project_root
from symcheck.targets.target import Target
from symcheck.wording import shell_path

CAUSE = Cause(
    "module-shadowed",
    "a checkout or a stray file hides the built copy of a package",
    """\
Python looks in the script's folder, or in the working directory, before site-packages. In a
project's checkout it finds the sources, which lack the compiled modules, and never gets to the
installed copy. The error is `No module named` or `cannot import name`, often with a misleading
hint at a circular import.

Run it from another folder, or with `python -P` (3.11 and later). To work in the checkout, build the
modules there with `pip install -e .`.""",
)


def explain(target: Target, step: FindModule) -> Iterator[Explanation]:
    found = target.module_finder(step.path).hidden_copy(step.name, step.path)
    if found is None:
        return
    (winner, hidden), top = found, step.name.partition(".")[0]
    folder, entry = posixpath.dirname(winner), pythonpath_entry(target, winner)
    if not (is_folder := target.tree.is_dir(winner)):
        fix = Fix(f"give {shell_path(winner)} another name")
    elif entry and target.tree.real_path(entry) == target.tree.real_path(folder):
        fix = pythonpath_fix(target, entry)
    elif folder in target.import_path.folders:
        fix = Fix("remove that copy, or take its folder off `sys.path`")
    else:
        fix = Fix(f"run the program from outside {shell_path(folder)}, with the script moved too")
        if target.interpreter.version >= (3, 11) and step.path[:1] == (folder,):
            safe = Fix("keep that folder off `sys.path`", commands=("export PYTHONSAFEPATH=1",))
            fix = any_of(fix, safe)
        project = project_root(target, folder)
        if any(target.tree.is_file(f"{project}/{name}") for name in ("setup.py", "pyproject.toml")):
            install = Installer.of(target).editable(project)
            fix = any_of(fix, remedy(target.platform, "build it in the checkout", install))
    lack = f", which has no `{step.name}`," if step.name != top and is_folder else ""
    yield Explanation(
        f"another `{top}`{lack} hides the installed one",
        Basis.SEEN,
        notes=[f"Python takes {winner}, which comes first on `sys.path`", f"it hides {hidden}"],
        fix=fix,
        file=winner,
    )


@CAUSE.on(Suspicion.HIDDEN_BY_SOURCES)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    package = (case.error.module or "").partition(".")[0]
    name = package if package.isidentifier() else "PACKAGE"
    statements = f"import importlib.util as u; print(u.find_spec('{name}').origin)"
    in_place = remedy(
        case.platform, "build it in the checkout", Installer.in_log(case).editable(".")
    )
    yield Explanation(
        f"the sources of `{name}`, which are not built, hide its installed copy",
        Basis.POSSIBLE,
        notes=[lead.note, confirming.by_python(statements, "prints a path outside site-packages")],
        fix=any_of(Fix("run it from a folder outside the checkout"), in_place),
    )
