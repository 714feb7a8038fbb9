"""Built against NumPy 1 and run on NumPy 2, or run on too old a NumPy."""

import re
from collections.abc import Iterator

from symcheck.catalogue.history import numbers
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.libraries.numpy_tables import IMPORTERS, error_on_numpy_2, later_numpy_needed
from symcheck.leads.lead import Lead
from symcheck.loading.objects import Loaded
from symcheck.logs.kinds import ErrorKind
from symcheck.packages.distributions import Distribution
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.install import Installer
from symcheck.remedies.rebuilding import logged_rebuild_fix, rebuild_fix
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, any_of
from symcheck.wording import dotted

CAUSE = Cause(
    "numpy-abi",
    "built against NumPy 1 and run on NumPy 2, or run on too old a NumPy",
    """\
NumPy's C API is reached through a table that a module fetches when it is imported, so the loader
sees nothing wrong. NumPy 2 changed that table, and refuses modules that were compiled against
NumPy 1. The reverse works: a module built against NumPy 2 runs on both.

Upgrade or rebuild the module (pybind11 has to be 2.12 or newer), or hold NumPy below 2.

A module also refuses a NumPy whose C API is older than the one it was compiled for, which before
1.25 is that of its headers. Upgrade NumPy, or rebuild the module against the installed one.""",
)

_SHRUNK_IN_2 = "numpy.dtype size"  # every other struct has only ever grown
_SHOW_VERSION = "import numpy; print(numpy.__version__)"


def _headline(installed: str) -> str:
    return f"built against NumPy 1, but {installed} is installed"


def _numpy_1_fix(platform: Platform, installer: Installer) -> Fix:
    change = installer.install("numpy<2")._replace(moves="numpy<2")
    return remedy(platform, "go back to NumPy 1", change)


def _fixes(case: Case, root: Loaded, numpy: Distribution) -> Fix:
    from symcheck.remedies.add_ons import for_numpy_2_fix

    target, owner = case.target, case.distribution_of(root)
    back = _numpy_1_fix(case.platform, Installer.of(target, numpy))
    rebuild = rebuild_fix(case, root, "against NumPy 2")
    if case.is_part_of_framework(root):  # its add-ons would all have to move with it
        return any_of(back, Fix("install a release of the framework that is built for NumPy 2"))
    if owner and (later := for_numpy_2_fix(target, owner, numpy)):
        return any_of(later, back)
    can_build = owner is None or owner.origin.kind in ("build", "source")
    return any_of(rebuild, back) if can_build else any_of(back, rebuild)


def _stated_version(numpy: Distribution) -> str:
    """Return the version in NumPy's own source, for when the metadata does not settle it."""
    source = numpy.tree.read_text(f"{numpy.record.rpartition('/')[0]}/numpy/version.py")
    found = re.search(r"(?m)^version\b.*= *[\"']([\w.+]{1,40})", source)
    return found[1] if found else ""


def inspect(case: Case) -> Iterator[Explanation]:
    root, target = case.root, case.target
    if root is None or not case.is_readable or not root.image.imports_any(*IMPORTERS):
        return
    numpy = target.installed.get("numpy")
    version = (numpy.version or _stated_version(numpy)) if numpy else ""
    if numpy is None or not (release := numbers(version)):
        return
    if release < (2,):
        yield from _too_old(case, root, numpy, version)
        return
    # A library that the module links may fetch the table for it.
    linked = (one for one in case.attempt.load.new if one.image.imports_any(*IMPORTERS))
    errors = [error_on_numpy_2(one.image) for one in dict.fromkeys((root, *linked))]
    error = max((one for one in errors if one is not None), default=None)
    if error is not None:
        yield Explanation(
            _headline(version),
            Basis.LIKELY,
            severity="error" if error else "warning",
            notes=["" if error else "it imports, and fails when it first handles an array"],
            fix=_fixes(case, root, numpy),
            file=root.path,
            import_error=error or None,
        )


def _too_old(case: Case, root: Loaded, numpy: Distribution, version: str) -> Iterator[Explanation]:
    if found := later_numpy_needed(root.image, numbers(version)):
        oldest, error = found
        # Other modules may be for NumPy 1 alone.
        wanted = f"numpy>={dotted(oldest)}" + ",<2" * (oldest < (2,))
        change = Installer.of(case.target, numpy).install(wanted)._replace(moves=wanted)
        rebuild = rebuild_fix(case, root, "against the installed NumPy")
        yield Explanation(
            f"built for NumPy {dotted(oldest)} or later, but {version} is installed",
            Basis.LIKELY,
            fix=any_of(remedy(case.platform, "upgrade NumPy", change), rebuild),
            file=root.path,
            import_error=error,
        )


@CAUSE.on(ErrorKind.NUMPY_ABI)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    error, installer = case.error, Installer.in_log(case)
    installed = error.found if "." in (error.found or "") else case.clues.version_of("numpy")
    wants_newer = "API version" in error.text or (error.version or "").startswith("0x2000")
    wants_newer |= (installed or "").startswith("1.")
    # Cython: Utility/ImportExport.c, __Pyx_ImportType. The first size is that of the headers.
    if sizes := re.search(r"Expected (\d{1,9}) from C header, got (\d{1,9})", error.text):
        has_shrunk = _SHRUNK_IN_2 in error.text
        wants_newer = (int(sizes[1]) > int(sizes[2])) != has_shrunk
        if not wants_newer and not has_shrunk:
            yield _explain_older_headers(case)
            return
    if wants_newer:
        message = "built against a newer NumPy than the one that is installed"
        sign = "prints an older NumPy than built the module"
        upgrade = remedy(case.platform, "upgrade NumPy", installer.upgrade("numpy"))
        fix = any_of(upgrade, logged_rebuild_fix(case, "against the installed NumPy"))
    else:
        message, sign = _headline(installed or "NumPy 2"), "prints 2 or later"
        rebuild = Fix(
            "upgrade the module that the traceback ends in, or rebuild it against NumPy 2"
        )
        fix = any_of(rebuild, _numpy_1_fix(case.platform, installer))
    test = confirming.by_python(_SHOW_VERSION, sign)
    yield Explanation(message, Basis.LIKELY, notes=[test], fix=fix)


def _explain_older_headers(case: LogCase) -> Explanation:
    return Explanation(
        "built against an older NumPy than the one that is installed",
        Basis.LIKELY,
        notes=[confirming.by_python(_SHOW_VERSION, "prints a newer NumPy than built the module")],
        fix=logged_rebuild_fix(case, "against the installed NumPy"),
    )
