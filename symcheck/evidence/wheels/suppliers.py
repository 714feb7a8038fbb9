"""Whether a requirement that is not installed would bring a symbol or a library."""

import re
from typing import TYPE_CHECKING

from symcheck.context.wheel_case import WheelCase, evidently_supplies, framework_required
from symcheck.evidence.symbols.known_libraries import known_library
from symcheck.evidence.symbols.providers import family_of
from symcheck.formats.kinds import Format
from symcheck.packages.distributions import canonical_name
from symcheck.packages.module_names import PROJECTS, is_named_for, name_stem

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_SHORTEST = 3
_HOLDS_CODE = r"^lib|-(core|base|libs?|runtime|native|bin|binary|cpu|gpu|cuda|cu\d+)\b"


def may_define(requirement: "Requirement", symbol: str, project: str) -> bool:
    """Whether a requirement's name suggests that it defines a symbol.

    `arrow::` points to pyarrow, and `MPI_` to mpi4py. The project's own prefix points to `libdemo`
    or `demo-core`, but not to `demo-data`.
    """
    if (framework := framework_required(requirement)) and framework.has_symbol(symbol):
        return True
    known = known_library(symbol)
    if known and evidently_supplies(requirement, f"{known.stem}.so"):
        return True
    family = family_of(symbol)
    prefixes = [family] if isinstance(family, str) else list(family[:1])
    prefixes += [known.stem.removeprefix("lib")] if known else []
    stems = {name_stem(prefix.strip("_").lower()) for prefix in prefixes}
    name = canonical_name(requirement.name)
    words = set(map(name_stem, name.split("-")))
    if not re.search(_HOLDS_CODE, name):
        words -= set(map(name_stem, project.split("-")))
    words |= {name_stem(name.replace("-", "_")), name_stem(name.replace("-", ""))}
    return any(len(stem) >= _SHORTEST for stem in stems & words)


def may_hold(case: WheelCase, requirement: "Requirement", library: str) -> bool:
    """Whether an absent requirement could bring a library, though its name does not say so.

    It has to be a relative of the wheel, be named as holding code, or be where a search path leads.
    A package that the wheel's code names may also load the library first, unless it is well known.
    That is not granted on Windows, where no tag lists the libraries that a wheel has to ship.
    """
    name = canonical_name(requirement.name)
    own = {member.partition("/")[0] for member in case.wheel.members}
    if re.search(_HOLDS_CODE, name) or case.folders_searched_for(library) - own:
        return True
    if name.startswith(case.wheel.name.partition("-")[0]):
        return True
    if name in PROJECTS or case.tags.format is Format.PE:
        return False
    return any(is_named_for(name, top) for top in case.package_imports.sources.imported_tops)
