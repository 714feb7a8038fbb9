"""Whether missing symbols show that a file was compiled against another release's headers."""

from collections.abc import Sequence
from typing import NamedTuple

from symcheck.catalogue.history import standing_for
from symcheck.context.file_case import Case
from symcheck.evidence.symbols.providers import family_of, shared_scope_depth
from symcheck.frameworks.base import Framework
from symcheck.loading.failures import Unresolved, names_of
from symcheck.loading.objects import Loaded
from symcheck.symbols import Difference, is_cxx, parse_name, string_abi

# Near misses are slow to find in a large library, and a few make the point.
_EXAMINED, _ENOUGH = 12, 2
_CHANGES = ("parameters", "constness", "inline-namespace", "abi-tag")


class Skew(NamedTuple):
    failures: list[Unresolved]  # those that are the framework's to supply
    telling: list[str]  # names that no flag and no missing source would account for
    differences: list[Difference]  # those of the telling names first


def find_skew(
    case: Case, framework: Framework, consumer: Loaded, failures: Sequence[Unresolved]
) -> Skew:
    catalogue, images = case.catalogue, framework.images.values()
    installed = {r.version for r in standing_for(catalogue, framework.module, framework.version)}
    lacking = [n for n in names_of(failures) if not any(b.exports.defines(n) for b in images)]
    releases = {name: set(catalogue.having(name).get(framework.module, ())) for name in lacking}
    # An import that names one of its libraries was there when the file was linked.
    unversioned = (failure for failure in failures if not failure.symbol.version)
    direct = (one for one in unversioned if framework.has_library(one.symbol.library or ""))
    bound = set(names_of(direct))
    theirs = bound | {name for name in lacking if releases[name] or framework.has_symbol(name)}

    # What the catalogue rules out comes first, but the installed library has the last word.
    def rank(name: str) -> tuple[bool, bool]:
        return not releases[name] or bool(installed & releases[name]), name not in theirs

    telling: list[str] = []
    nearest: dict[str, Difference | None] = {}
    for name in sorted(lacking, key=rank)[:_EXAMINED]:
        nearest[name] = difference = (
            _nearest_difference(case, framework, name) if is_cxx(name) else None
        )
        if difference and difference.kind == "inline-namespace":  # its own copy of abseil
            theirs.add(name)
        if name in bound or (
            name in theirs
            and _shows_other_release(
                framework, consumer, name, difference, releases[name], installed
            )
        ):
            telling.append(name)
        if sum(nearest[name] is not None for name in telling) == _ENOUGH:
            break
    unlinked = set(names_of(failures)).difference(lacking)
    of_framework = theirs and theirs | set(filter(framework.has_symbol, unlinked))
    own = [failure for failure in failures if failure.name in of_framework]
    differences = (nearest[name] for name in dict.fromkeys((*telling, *nearest)))
    return Skew(own, telling or sorted(bound), list(filter(None, differences)))


def _shows_other_release(
    framework: Framework,
    consumer: Loaded,
    name: str,
    nearest: Difference | None,
    releases: set[str],
    installed: set[str],
) -> bool:
    if nearest and (
        nearest.kind in ("string-abi", "standard-library") or _is_cxx17(framework, nearest)
    ):
        return False
    if releases & installed:  # then it is another build of that release, or only the other ABI
        return string_abi(name) in (None, framework.string_abi)
    if releases or nearest:
        return bool(releases) or (nearest is not None and nearest.kind in _CHANGES)
    if parse_name(name).is_template:
        return False
    family = family_of(name)
    closeness = max(shared_scope_depth(image, family) for image in framework.images.values())
    if shared_scope_depth(consumer.image, family) > closeness:
        return False
    is_member = 0 < closeness == len(family) and family[-1][:1].isupper()
    return is_member or not framework.shares_namespace


def _is_cxx17(framework: Framework, difference: Difference) -> bool:
    """Whether a difference is only that C++17 turns abseil's types into the standard ones."""
    before_17 = framework.standard_flag.endswith(("11", "14"))
    return before_17 and difference.kind == "cxx-standard" and "absl::" in difference.provided


def _nearest_difference(case: Case, framework: Framework, name: str) -> Difference | None:
    best = None
    for image in framework.images.values():
        found = case.session.near_misses.nearest(name, image)
        if found and (best is None or found[1].distance < best.distance):
            best = found[1]
        if best and best.kind not in ("parameters", "template-arguments"):
            break
    return best
