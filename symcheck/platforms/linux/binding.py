"""Symbol look-up: which object in a scope answers each reference."""

from collections.abc import Iterable
from typing import Any, TypeVar

from symcheck.errors import LimitError
from symcheck.formats.image import Import
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux import musl_symbols

AnyImport = TypeVar("AnyImport", bound=Import)


def bind(
    imports: Iterable[AnyImport], scope: Iterable[Loaded], *, musl: bool = False
) -> dict[AnyImport, Loaded]:
    """The first object in the scope that satisfies each import. Unmet ones are left out."""
    pending: dict[Any, None] = dict.fromkeys(imports)
    bound: dict[Any, Loaded] = {}
    for candidate in scope:
        if not pending:
            break
        image = candidate.image
        try:
            satisfied = musl_symbols.satisfies(image, pending) if musl else image.satisfies(pending)
        except LimitError as error:
            raise error.of(candidate.path) from None
        for one in satisfied:
            bound[one] = candidate
            del pending[one]
    return bound
