"""Whether a requirement that is not installed would bring a symbol, judged by names alone."""

import re
from typing import TYPE_CHECKING

from symcheck.context.wheel_case import evidently_supplies, framework_required
from symcheck.evidence.symbols.known_libraries import known_library
from symcheck.evidence.symbols.providers import family_of
from symcheck.packages.distributions import canonical_name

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
    stems = {_stem(prefix.strip("_").lower()) for prefix in prefixes}
    name = canonical_name(requirement.name)
    words = set(map(_stem, name.split("-")))
    if not re.search(_HOLDS_CODE, name):
        words -= set(map(_stem, project.split("-")))
    words |= {_stem(name.replace("-", "_")), _stem(name.replace("-", ""))}
    return any(len(stem) >= _SHORTEST for stem in stems & words)


def _stem(word: str) -> str:
    return re.sub(r"^(?:lib|py)|(?:4py|py|\d+)$", "", word)
