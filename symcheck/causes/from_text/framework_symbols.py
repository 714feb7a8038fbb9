"""A missing symbol of TensorFlow's or PyTorch's: another release, another ABI, or no link."""

import re

from symcheck.catalogue.ownership import OWNERS, outermost, varies_between_builds
from symcheck.catalogue.release import Release
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text.account import LogCase
from symcheck.causes.from_text.build_suspects import Kind, likely
from symcheck.evidence import history
from symcheck.frameworks import FRAMEWORKS
from symcheck.frameworks.pytorch import PyTorch
from symcheck.frameworks.tensorflow import TensorFlow
from symcheck.report import Finding
from symcheck.symbols import demangle, parse_name, string_abi
from symcheck.symbols.equivalence import without_versions

# The old ABI leaves no mark on a function that only returns a string, so its name has to tell.
_RETURNS_STRING = re.compile(
    r"(?i:string|(?<![a-z])str|name|printf|message|backtrace|demangle|summar\w+)$|^Str[A-Z]|Str$"
)
_DEVICE_CODE = re.compile(r"GpuDevice|ThreadPoolDevice|\bfunctor::|Functor|Launch")
_TORCH_PYTHON = re.compile(r"pybind11::detail::type_caster<(at|c10)::|^THP[A-Z]")
_CXX17_TENSORFLOW = (2, 10)


def framework_of(case: LogCase) -> Kind | None:
    """Whose symbol it is. Others' code that a framework bundles counts only for its extensions."""
    scope = outermost(case.symbol)
    if _TORCH_PYTHON.search(demangle(case.symbol)):
        return PyTorch
    for kind in FRAMEWORKS:
        owner = OWNERS[kind.module]
        if kind.has_symbol(case.symbol) or owner.is_marked_by(scope):
            return kind
        if owner.owns(scope) and (kind.module in case.having or scope.endswith("::")):
            return kind
        is_its_extension = kind.module in (case.path or "") or case.version_of(kind)
        is_only_its = kind.module in case.having and not varies_between_builds(case.symbol)
        if owner.bundles(scope) and (is_its_extension or is_only_its):
            return kind
    return None


def rank(case: LogCase, kind: Kind) -> list[Finding]:
    having = case.having.get(kind.module, ())
    text = demangle(case.symbol)
    fitting = () if case.is_in_every(kind.module) else having
    skew = build.other_release(case, kind, fitting, case.lifetime(kind.module, kind.title))
    if case.host is kind:
        note = f"{kind.title}'s own libraries disagree, so they come from two installations"
        return [library.shadowed(case, _provider(case, kind), note), skew]
    installed = history.standing_for(case.catalogue, kind.module, case.version_of(kind) or "")
    is_there = any(release.version in having for release in installed)
    if kind is TensorFlow and (standard := _standard(case, text, installed)):
        return [build.other_standard(case, kind, standard), skew]
    if having and installed and not is_there:
        return [likely(skew), *_abi_suspect(case, kind)]
    if kind is TensorFlow and not having and _DEVICE_CODE.search(text):
        return [likely(build.undefined(case)), skew]
    if without_versions(text) != text and not is_there:  # abseil's names carry its release
        return [skew, library.other_version(case), *_abi_suspect(case, kind)]
    unlinked = _unlinked(case, kind)
    if (built := _abi_shown(case)) is not None:
        return _by_abi(case, kind, built, installed if is_there else [], skew, unlinked)
    if kind is PyTorch:
        return _torch(case, text, skew, unlinked, is_there=is_there)
    return _tensorflow(case, skew, unlinked, is_there=is_there)


def _torch(
    case: LogCase, text: str, skew: Finding, unlinked: Finding, *, is_there: bool
) -> list[Finding]:
    too_early = library.imported_too_early("torch")
    if case.is_at_link_time:
        return [unlinked, skew]
    if text.startswith("pybind11::"):
        return [unlinked, skew, too_early]
    # Until 1.5 an extension was not linked at all, and relied on the import.
    is_old = history.numbers(case.version_of(PyTorch) or "9") < (1, 5)
    if (is_there and is_old) or text == "THPVariableClass":
        return [too_early, unlinked, skew]
    if (is_there or case.is_in_every("torch")) and "cuda" not in text and not case.package:
        return [unlinked, skew, too_early]
    is_recent = "torch" in case.having and history.numbers(case.having["torch"][0]) >= (1, 5)
    if is_recent and not is_there:
        return [likely(skew), unlinked]
    return [skew, too_early, unlinked]


def _tensorflow(
    case: LogCase, skew: Finding, unlinked: Finding, *, is_there: bool
) -> list[Finding]:
    if case.is_in_every("tensorflow"):
        return [likely(unlinked), *[skew] * bool(case.package)]
    if "tensorflow" not in case.having:  # ops put their own code in TensorFlow's namespace
        return [skew, build.undefined(case), build.other_signature(case)]
    is_class_data = parse_name(case.symbol).kind in ("typeinfo", "vtable")
    if is_there or case.is_at_link_time or (is_class_data and not case.package):
        return [unlinked, skew]
    return [skew, unlinked]


def _by_abi(
    case: LogCase,
    kind: Kind,
    built: int,
    installed: list[Release],
    skew: Finding,
    unlinked: Finding,
) -> list[Finding]:
    """`installed` is what stands for the installed release, if that has the symbol's name."""
    theirs, note = _framework_abi(case, kind, installed)
    abi = build.other_string_abi(case, built, kind, note)
    # A flag that is right already, and has had no effect, did not reach some object.
    stale = [build.stale(case, 1 - built)] * build.has_abi_flag(case, 1 - built)
    if theirs == 1 - built:
        return [likely(abi), *stale, *[skew] * bool(case.package)]
    if theirs == built and case.clues.cxx11_abi is not None:
        return [unlinked, skew] if kind is TensorFlow else [skew, unlinked]
    if theirs == built and kind is PyTorch:
        return [skew, abi, unlinked]
    having = case.having.get(kind.module, ())
    releases = [one for one in case.catalogue.releases(kind.module) if one.version in having]
    # An extension is nearly always built with its framework's flag, if it is torch's or a wheel.
    follows_framework = kind is PyTorch or bool(case.package)
    if follows_framework and all(release.string_abi == built for release in releases):
        return [skew, abi, unlinked]
    if not having and not stale:
        return [skew, abi, build.undefined(case)]
    if case.is_in_every(kind.module):
        pair = [unlinked, skew] if kind is TensorFlow else [skew, unlinked]
        return [likely(abi) if built and not case.package else abi, *stale, *pair]
    return [abi, *stale, skew, unlinked]


def _abi_suspect(case: LogCase, kind: Kind) -> list[Finding]:
    built = _abi_shown(case)
    return [] if built is None else [build.other_string_abi(case, built, kind)]


def _framework_abi(
    case: LogCase, kind: Kind, installed: list[Release]
) -> tuple[int | None, str | None]:
    if case.clues.cxx11_abi is not None:
        return int(case.clues.cxx11_abi), f"the log shows {kind.title}'s own value of the flag"
    values = {release.string_abi for release in installed}
    if len(values) != 1 or None in values or not case.is_linux:
        return None, None
    value, version = int(1 in values), case.version_of(kind)
    if kind is TensorFlow and case.is_conda and not value:
        note = f"Anaconda's TensorFlow {version} has the new ABI, and pip's has the old one"
        return 1 - (_abi_shown(case) or 0), note
    return value, f"pip's {kind.title} {version} has the {'new' if value else 'old'} ABI"


def _abi_shown(case: LogCase) -> int | None:
    if not case.is_linux:  # the two ABIs are libstdc++'s
        return None
    shown = string_abi(case.symbol)
    name = parse_name(case.symbol)
    may_hide_it = name.kind == "function" and not case.error.truncated
    is_constructor = name.scope[-1:] == (name.base.lstrip("~"),)
    if shown is None and may_hide_it and not is_constructor and _RETURNS_STRING.search(name.base):
        return 0
    return shown


def _standard(case: LogCase, text: str, installed: list[Release]) -> str | None:
    """The standard that TensorFlow has, if the symbol shows that the op has another."""
    if case.package and "tensorflow" in case.having:
        return None
    version = history.numbers(installed[0].version) if installed else None
    if re.search(r"\bstd::(basic_string_view|string_view|optional)\b", text):
        # No release that has the old string ABI is C++17.
        is_earlier = version < _CXX17_TENSORFLOW if version else string_abi(case.symbol) == 0
        return "-std=c++14" if is_earlier else None
    if re.search(r"\babsl::(lts_\w+::)?(string_view|optional)\b", text) and version:
        return "-std=c++17" if version >= _CXX17_TENSORFLOW and not case.package else None
    return None


def _provider(case: LogCase, kind: Kind) -> str:
    version = case.version_of(kind)
    known = case.catalogue.library_of(kind.module, case.symbol, version)
    return known or f"lib{kind.module}"


def _unlinked(case: LogCase, kind: Kind) -> Finding:
    if kind is TensorFlow:
        return unlinked_tensorflow(case)
    name = _provider(case, kind).partition(".so")[0]
    if _TORCH_PYTHON.search(demangle(case.symbol)):
        name = "libtorch_python"
    note = "`symcheck flags torch --ldflags` gives these with their `-L`"
    return build.unlinked(case, name, f"-l{name[3:]}", note=note)


def unlinked_tensorflow(case: LogCase) -> Finding:
    """The flag is the library's exact name wherever that has a number."""
    flags: dict[str, list[str]] = {}
    for release in case.catalogue.releases("tensorflow"):
        for name in release.libraries:
            if name.startswith("libtensorflow_framework"):
                flag = "-ltensorflow_framework" if name.endswith(".so") else f"-l:{name}"
                flags.setdefault(flag, []).append(release.version)
    series = history.series(case.version_of(TensorFlow) or "")
    known = (flag for flag, versions in flags.items() if series in map(history.series, versions))
    table = ", ".join(f"`{flag}` for {history.span(versions)}" for flag, versions in flags.items())
    note = (
        f"the flag differs by release: {table}\n"
        "`symcheck flags tensorflow --ldflags` gives the right one, with its `-L`"
    )
    flag = next(known, next(iter(flags)))
    return build.unlinked(case, "libtensorflow_framework", flag, note=note)
