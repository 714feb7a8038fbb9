"""cuDNN is absent, too old, too new, or there under another version's name."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.frameworks import nvidia
from symcheck.loading.failures import Failure, MissingVersion, NotFound, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.remedies.install import Installer, shell_path
from symcheck.report import Finding, Fix, Severity
from symcheck.report.types import any_of

if TYPE_CHECKING:
    from symcheck.catalogue.queries import Catalogue

CAUSE = Cause(
    "cudnn-version",
    "cuDNN is too old, too new, another major version, or absent",
    """\
Each major version of cuDNN adds and removes functions, and a binary works only with the one that
it was built for. The number at the end of `libcudnn.so.8` is that version. In the names of old
archives, such as `cudnn-7.0-linux-x64-v4.0`, the first number is CUDA's.

Never make a link from one major version's name to another's file. It turns a clear "not found"
into an undefined symbol or a crash. Install the version that is asked for; several can stand side
by side.

Old TensorFlow opens cuDNN at run time and, when that fails, blames its own library:
`undefined symbol: cudnnCreate` means that cuDNN was not found.""",
)

NO_LINKS = "a link from another major version's file to this name will not work"
# Functions that came before the catalogue's oldest cuDNN, with the major version that brought them.
_EARLY_ARRIVALS = (
    (r"cudnn\w*(CTCLoss|GroupCount|MathType)", 7),
    (r"cudnn\w*(ReduceTensor|PersistentRNN|BiasActivation|_v6$)", 6),
    (r"cudnn\w*(Dropout|RNN|SpatialT|OpTensor|_v5$)", 5),
    (r"cudnn\w*(BatchNormalization|ActivationDescriptor|_v4$)", 4),
)


def is_cudnn(name: str) -> bool:
    return os.path.basename(name).startswith("libcudnn")


def arrival(symbol: str) -> int | None:
    """The major version that brought one of cuDNN's older functions."""
    return next((major for pattern, major in _EARLY_ARRIVALS if re.match(pattern, symbol)), None)


def explain_absence(case: Case) -> Iterator[Explanation]:
    missing = [failure for failure in case.failures(NotFound) if is_cudnn(failure.name)]
    if missing:
        from symcheck.causes.library_not_found import search_trail

        first = missing[0]
        symbols = [f for f in case.failures(Unresolved) if f.reference.name.startswith("cudnn")]
        finding = absence(
            case, first.consumer, first.name, "error", [search_trail(case, first)], symbols
        )
        yield Explanation(finding, [*missing, *symbols])


def absence(
    case: Case,
    owner: Loaded | None,
    name: str,
    severity: Severity,
    notes: Iterable[str] = (),
    symbols: Iterable[Failure] = (),
) -> Finding:
    needed = nvidia.soname_version(name)
    paths = case.session.libraries.relatives("libcudnn.so", case.path)
    copies = [nvidia.identify_cudnn(case.target, path) for path in paths]
    state = f"only cuDNN {copies[0].version}".strip() if copies else "no cuDNN"
    verb = "needs" if severity == "error" else "opens, at run time,"
    title = f"cuDNN {needed}".strip()
    return CAUSE.finding(
        case.about(owner, f"{verb} {title} (`{name}`), but {state} is installed"),
        "likely",
        severity=severity,
        symbols=names_of(symbols),
        notes=[*map(_describe, copies[:3]), *notes, NO_LINKS * bool(copies)],
        fix=_install_fix(case, needed),
        subject=owner.path if owner else None,
    )


def explain_symbols(case: Case) -> Iterator[Explanation]:
    for library in _loaded_cudnn(case):
        failures = [failure for failure in case.pending if _is_about(case, failure, library)]
        if failures:
            yield Explanation(_mismatch(case, library, failures), failures)


def inspect(case: Case) -> Iterator[Explanation]:
    """Another major version under this name may load, and still compute nonsense."""
    for library in _loaded_cudnn(case):
        needed, real = (_major(name or "") for name in (library.name, library.image.soname))
        failing = any(_is_about(case, f, library) for f in case.attempt.failures.values())
        if needed and real and needed != real and not failing:
            yield Explanation(_mismatch(case, library, []))


def _loaded_cudnn(case: Case) -> list[Loaded]:
    objects = case.attempt.load.after.objects
    return [library for library in objects if is_cudnn(library.name) and library.parent]


def _is_about(case: Case, failure: Failure, library: Loaded) -> bool:
    if isinstance(failure, MissingVersion):
        return failure.provider is library
    if not isinstance(failure, Unresolved) or library not in case.scope_of(failure.owner):
        return False
    wanted = failure.reference.requirement
    return wanted.file == library.name if wanted else failure.reference.name.startswith("cudnn")


def _mismatch(case: Case, library: Loaded, failures: list[Failure]) -> Finding:
    from symcheck.evidence.history import lifetime, numbers
    from symcheck.remedies.rebuilding import rebuild_fix

    catalogue, names = case.session.catalogue, names_of(failures)
    copy = nvidia.identify_cudnn(case.target, library.path)
    needed, found = nvidia.soname_version(library.name), f"cuDNN {copy.version}".strip()
    notes: list[str | None] = [_describe(copy)]
    if names:
        early = f"`{names[0]}` came in cuDNN {arrival(names[0])}" if arrival(names[0]) else None
        notes.append(lifetime(catalogue, "cudnn", "cuDNN", names[0]) or early)
    if copy.version and needed and _major(library.name) != copy.version.partition(".")[0]:
        age = "old" if numbers(copy.version) < numbers(needed) else "new"
        message = (
            f"needs cuDNN {needed}, but `{library.name}` is really {found}, which is too {age}"
        )
        notes.append(NO_LINKS)
    else:
        fitting = catalogue.built_for(names, [library.name]).get("cudnn", ())
        is_old = not fitting or numbers(copy.version) < numbers(fitting[-1])
        needed = fitting[-1] if fitting else needed
        message = f"needs {'a newer' if is_old else 'an older'} cuDNN than the {found} that it gets"
        message = message if copy.version else f"needs another cuDNN than `{library.name}` holds"
    owner = next(
        (f.owner for f in failures if isinstance(f, Unresolved | MissingVersion)), library.parent
    )
    return CAUSE.finding(
        case.about(owner, message),
        "likely",
        severity="error" if failures else "warning",
        symbols=names,
        notes=notes,
        fix=any_of(
            _install_fix(case, needed, _false_link(case, library)),
            rebuild_fix(case, owner, f"against {found}"),
        ),
        subject=library.path,
    )


def _false_link(case: Case, library: Loaded) -> str | None:
    tree = case.target.tree
    in_folder = os.path.join(tree.real_path(os.path.dirname(library.path)), library.file_name)
    is_link = tree.real_path(library.path) != in_folder
    return (
        case.tidy(library.path)
        if is_link and _major(library.name) != _major(library.image.soname or "")
        else None
    )


def _install_fix(case: Case, version: str, false_link: str | None = None) -> Fix:
    edges = case.attempt.load.after.edges.values()
    cuda = nvidia.cuda_major([edge.name for group in edges for edge in group])
    installer = Installer.of(case.target)
    conda = installer._replace(tool="conda") if case.target.is_conda else None
    return install_fix(case.session.catalogue, version, cuda, conda or installer, false_link)


def install_fix(
    catalogue: "Catalogue",
    version: str,
    cuda: int | None,
    installer: Installer,
    false_link: str | None = None,
) -> Fix:
    from symcheck.evidence.history import numbers

    wanted = numbers(version)
    releases = [
        r for r in catalogue.releases("cudnn") if numbers(r.version)[: len(wanted)] == wanted
    ]
    wheels = [
        f"{name}=={release.version}"
        for release in releases
        for name in release.distributions
        if cuda is None or name.endswith(f"-cu{cuda}")
    ]
    commands = [f"rm {shell_path(false_link)}"] if false_link else []
    source = "from NVIDIA's cuDNN archive"
    if installer.tool == "conda" and releases:
        commands, source = (
            [*commands, installer.install(f"cudnn=={'.'.join(map(str, wanted[:2]))}")],
            "",
        )
    elif wheels:
        commands, source = [*commands, installer.install(wheels[-1])], ""
    action = " ".join(
        filter(None, ("install cuDNN", version, f"for CUDA {cuda}" * bool(cuda), source))
    )
    start = "remove the link, and " * bool(false_link)
    return Fix(
        f"{start}{action}; then check again, to see that it is found", commands=tuple(commands)
    )


def _describe(copy: nvidia.CudnnCopy) -> str:
    if not copy.version:
        return f"nothing tells the version of {copy.path}"
    return f"cuDNN {copy.version} is at {copy.path}, going by {copy.source}"


def _major(name: str) -> str:
    return nvidia.soname_version(name).partition(".")[0]
