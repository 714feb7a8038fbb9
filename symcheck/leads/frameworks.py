"""A framework's missing symbol: another release, another ABI, or no link."""

import re
from itertools import chain

from symcheck.catalogue import history
from symcheck.catalogue.ownership import NOBODY, OWNERS, outermost, varies_between_builds
from symcheck.catalogue.release import Release
from symcheck.context.log_case import LogCase
from symcheck.formats.names import stem_of
from symcheck.frameworks.base import Framework, abi_flag
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.leads.lead import Lead, Suspicion, likely
from symcheck.symbols import demangle, parse_name, string_abi
from symcheck.symbols.equivalence import without_versions

# The old ABI leaves no mark on a function that only returns a string, so its name has to tell.
_RETURNS_STRING = re.compile(
    r"(?i:string|(?<![a-z])str|name|printf|message|backtrace|demangle|summar\w+)$|^Str[A-Z]|Str$"
)


def framework_of_symbol(case: LogCase) -> type[Framework] | None:
    """Return the framework that owns the symbol, or that bundles it for its extensions."""
    scope = outermost(case.symbol)
    for kind in FRAMEWORKS:
        if _is_binding(case, kind):
            return kind
    for kind in FRAMEWORKS:
        owner = OWNERS.get(kind.module, NOBODY)
        if kind.has_symbol(case.symbol) or owner.is_marked_by(scope):
            return kind
        if owner.owns(scope) and (kind.module in case.having or scope.endswith("::")):
            return kind
        is_its_extension = kind.module in (case.path or "") or case.version_of(kind)
        is_only_its = kind.module in case.having and not varies_between_builds(case.symbol)
        if owner.bundles(scope) and (is_its_extension or is_only_its):
            return kind
    return None


def framework_leads(case: LogCase, kind: type[Framework]) -> list[Lead]:
    having = case.having.get(kind.module, ())
    text = demangle(case.symbol)
    fitting = () if case.is_in_every(kind.module) else having
    note = case.lifetime(kind.module, kind.title)
    skew = Lead(Suspicion.OTHER_RELEASE, note=note, framework=kind, releases=fitting)
    if case.host is kind:
        note = f"{kind.title}'s own libraries disagree, so they come from two installations"
        return [Lead(Suspicion.OTHER_COPY, _providing_library(case, kind), note), skew]
    installed = history.standing_for(case.catalogue, kind.module, case.version_of(kind) or "")
    is_there = any(release.version in having for release in installed)
    if standard := _framework_standard(case, kind, text, installed):
        return [Lead(Suspicion.OTHER_STANDARD, version=standard, framework=kind), skew]
    if having and installed and not is_there:
        return [likely(skew), *_abi_suspect(case, kind)]
    if not having and re.search(kind.in_logs.extension_code, text):
        return [likely(Lead(Suspicion.NOT_DEFINED)), skew]
    if without_versions(text) != text and not is_there:  # abseil's names carry its release
        return [skew, Lead(Suspicion.OTHER_VERSION), *_abi_suspect(case, kind)]
    unlinked = _unlinked_lead(case, kind)
    if (built := _abi_shown(case)) is not None:
        return _string_abi_leads(case, kind, built, installed if is_there else [], skew, unlinked)
    if kind.in_logs.extensions_are_modules:
        return _module_leads(case, kind, text, skew, unlinked, is_there=is_there)
    return _plugin_leads(case, kind, skew, unlinked, is_there=is_there)


def _module_leads(
    case: LogCase, kind: type[Framework], text: str, skew: Lead, unlinked: Lead, *, is_there: bool
) -> list[Lead]:
    """Return leads for an extension that Python imports, perhaps before its framework."""
    facts, having = kind.in_logs, case.having.get(kind.module)
    too_early = Lead(Suspicion.IMPORTED_TOO_EARLY, framework=kind)
    if case.is_at_link_time:
        return [unlinked, skew]
    if text.startswith("pybind11::"):
        return [unlinked, skew, too_early]
    version = case.version_of(kind)
    is_old = version and history.numbers(version) < facts.linked_from
    if (is_there and is_old) or text in facts.never_linked:
        return [too_early, unlinked, skew]
    if (is_there or case.is_in_every(kind.module)) and "cuda" not in text and not case.package:
        return [unlinked, skew, too_early]
    is_recent = having and history.numbers(having[0]) >= facts.linked_from
    if is_recent and not is_there:
        return [likely(skew), unlinked]
    return [skew, too_early, unlinked]


def _plugin_leads(
    case: LogCase, kind: type[Framework], skew: Lead, unlinked: Lead, *, is_there: bool
) -> list[Lead]:
    """Return leads for an extension that its framework opens."""
    if case.is_in_every(kind.module):
        return [likely(unlinked), *([skew] if case.package else [])]
    if kind.module not in case.having:  # it may put its own code in the framework's namespace
        return [skew, Lead(Suspicion.NOT_DEFINED), Lead(Suspicion.OTHER_SIGNATURE)]
    is_class_data = parse_name(case.symbol).kind in ("typeinfo", "vtable")
    if is_there or case.is_at_link_time or (is_class_data and not case.package):
        return [unlinked, skew]
    return [skew, unlinked]


def _string_abi_leads(
    case: LogCase,
    kind: type[Framework],
    built: int,
    installed: list[Release],
    skew: Lead,
    unlinked: Lead,
) -> list[Lead]:
    """Return leads for a symbol that shows its ABI. `installed` are the releases that have it."""
    theirs, note = _framework_abi(case, kind, installed)
    abi = Lead(Suspicion.OTHER_STRING_ABI, note=note, framework=kind, string_abi=built)
    # A flag that is right already, and has had no effect, did not reach some object.
    has_flag = any(abi_flag(1 - built)[2:] in line for line in case.clues.compiler_commands)
    stale = [Lead(Suspicion.STALE_OBJECT, string_abi=built)] if has_flag else []
    is_module = kind.in_logs.extensions_are_modules
    others = [skew, unlinked] if is_module else [unlinked, skew]
    if theirs == 1 - built:
        return [likely(abi), *stale, *([skew] if case.package else [])]
    if theirs == built and case.clues.cxx11_abi is not None:
        return others
    if theirs == built and is_module:
        return [skew, abi, unlinked]
    having = case.having.get(kind.module, ())
    releases = [one for one in case.catalogue.releases(kind.module) if one.version in having]
    # An extension is nearly always built with its framework's flag, if it is a module or a wheel.
    follows_framework = is_module or bool(case.package)
    if follows_framework and all(release.string_abi == built for release in releases):
        return [skew, abi, unlinked]
    if not having and not stale:
        return [skew, abi, Lead(Suspicion.NOT_DEFINED)]
    if case.is_in_every(kind.module):
        return [likely(abi) if built and not case.package else abi, *stale, *others]
    return [abi, *stale, skew, unlinked]


def _abi_suspect(case: LogCase, kind: type[Framework]) -> list[Lead]:
    built = _abi_shown(case)
    lead = Lead(Suspicion.OTHER_STRING_ABI, framework=kind, string_abi=built or 0)
    return [] if built is None else [lead]


def _framework_abi(
    case: LogCase, kind: type[Framework], installed: list[Release]
) -> tuple[int | None, str | None]:
    if case.clues.cxx11_abi is not None:
        return int(case.clues.cxx11_abi), f"the log shows {kind.title}'s own value of the flag"
    values = {release.string_abi for release in installed}
    if len(values) != 1 or None in values or not case.is_linux:
        return None, None
    value, version = int(1 in values), case.version_of(kind)
    if kind.in_logs.conda_has_new_abi and case.is_conda and not value:
        note = f"Anaconda's {kind.title} {version} has the new ABI, and pip's has the old one"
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


def _framework_standard(
    case: LogCase, kind: type[Framework], text: str, installed: list[Release]
) -> str | None:
    """Return the framework's C++ standard, if the symbol shows that the file has another."""
    cxx17_from = kind.in_logs.cxx17_from
    if not cxx17_from or (case.package and kind.module in case.having):
        return None
    version = history.numbers(installed[0].version) if installed else None
    if re.search(r"\bstd::(basic_string_view|string_view|optional)\b", text):
        # No release that has the old string ABI is C++17.
        is_earlier = version < cxx17_from if version else string_abi(case.symbol) == 0
        return "-std=c++14" if is_earlier else None
    if re.search(r"\babsl::(lts_\w+::)?(string_view|optional)\b", text) and version:
        return "-std=c++17" if version >= cxx17_from and not case.package else None
    return None


def _is_binding(case: LogCase, kind: type[Framework]) -> bool:
    return bool(re.search(kind.in_logs.bindings[0], demangle(case.symbol)))


def _providing_library(case: LogCase, kind: type[Framework]) -> str:
    version = case.version_of(kind)
    known = case.catalogue.library_of(kind.module, case.symbol, version)
    return known or f"lib{kind.module}"


def _unlinked_lead(case: LogCase, kind: type[Framework]) -> Lead:
    if kind.in_logs.numbered_library:
        return unlinked_by_release(case, kind)
    name = stem_of(_providing_library(case, kind))
    if _is_binding(case, kind):
        name = kind.in_logs.bindings[1]
    note = f"`symcheck flags {kind.module} --ldflags` gives these with their `-L`"
    return Lead(Suspicion.NOT_LINKED, name, flags=(f"-l{name[3:]}",), note=note)


def unlinked_by_release(case: LogCase, kind: type[Framework]) -> Lead:
    """Return the lead for an unlinked library whose `-l` flag differs by release."""
    stem = kind.in_logs.numbered_library
    flags: dict[str, list[str]] = {}
    for release in case.catalogue.releases(kind.module):
        for name in release.libraries:
            if name.startswith(stem):
                flag = f"-l{stem[3:]}" if name.endswith(".so") else f"-l:{name}"
                flags.setdefault(flag, []).append(release.version)
    series = history.series(case.version_of(kind) or "")
    known = (flag for flag, versions in flags.items() if series in map(history.series, versions))
    table = ", ".join(f"`{flag}` for {history.span(versions)}" for flag, versions in flags.items())
    note = (
        f"the flag differs by release: {table}\n"
        f"`symcheck flags {kind.module} --ldflags` gives the right one, with its `-L`"
    )
    flag = next(chain(known, flags), f"-l{stem[3:]}")
    return Lead(Suspicion.NOT_LINKED, stem, note, flags=(flag,))
