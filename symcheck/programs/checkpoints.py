"""Saves the evaluator's state after a script's imports, so that an edit below them costs little."""

import ast
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import PurePosixPath

from symcheck.host.cache import PartialCache
from symcheck.host.cache_files import digest
from symcheck.host.pickling import ByName, Codec
from symcheck.programs import facts, outline, values
from symcheck.programs.budget import STEP
from symcheck.programs.control import Control
from symcheck.programs.outline import Piece
from symcheck.programs.sources import Sources, has_import
from symcheck.programs.stored_histories import history_codec, state_of
from symcheck.programs.values import SECRET, UNKNOWN, Module, Scope, Unknown

_MAX_LOOK_UPS = 200
_WORTH_SAVING = 5000 * STEP  # about a tenth of a second


class Checkpoints:
    """The saved states for one script. Each is keyed by all of the script's text up to it."""

    def __init__(
        self, cache: PartialCache, sources: Sources, control: Control, parts: Sequence[object]
    ) -> None:
        self._cache, self._sources, self._control, self._parts = cache, sources, control, parts
        history, constants = history_codec(sources.target), (UNKNOWN, SECRET)
        modules = (facts, outline, values)
        self._codec = Codec(
            (*history.modules, *(one.__name__ for one in modules), PurePosixPath.__module__),
            {
                **history.named,
                type(...): ByName(str, lambda _: ...),
                complex: ByName(str, complex),
                Sources: ByName(lambda _: 0, lambda _: sources),
                Unknown: ByName(
                    lambda one: constants.index(one) if one in constants else NotImplemented,
                    constants.__getitem__,
                ),
            },
            linked=(Module, Scope),
        )

    def resume(self, pieces: Sequence[Piece]) -> Iterator[Piece]:
        """Restore the latest state into the evaluator's parts, and return the pieces after it.

        The state is saved as those are taken, where a costly run of imports ends.
        """
        candidates = pieces[:_MAX_LOOK_UPS]
        keys = [*accumulate(candidates, lambda k, p: digest((k, p.text, p.cell)), initial="")]
        for done in range(len(candidates), 0, -1):
            if states := self._cache.recall(keys[done], self._codec):
                for part, state in zip(self._parts, states, strict=True):
                    vars(part).update(state)
                self._control.after_restoring()
                return self._saving(pieces[done:], keys[done + 1 :])
        return self._saving(pieces, keys[1:])

    def _saving(self, pieces: Sequence[Piece], keys: list[str]) -> Iterator[Piece]:
        budget = self._control.budget
        saved_at = budget.used
        for number, piece in enumerate(pieces):
            yield piece
            is_end = self._imports(piece) and not any(
                map(self._goes_on, pieces[number + 1 : number + 2])
            )
            if is_end and number < len(keys) and budget.used - saved_at > _WORTH_SAVING:
                self._cache.keep(keys[number], self._codec, list(map(state_of, self._parts)))
                saved_at = budget.used

    def _imports(self, piece: Piece) -> bool:
        body = self._sources.parsed(piece.text).body
        return bool(body) and has_import(body[-1])

    def _goes_on(self, piece: Piece) -> bool:
        """Whether it only imports, and none of the user's modules, which are edited too."""
        first = next(iter(self._sources.parsed(piece.text).body), None)
        if isinstance(first, ast.Import | ast.ImportFrom):
            name = getattr(first, "module", None) or first.names[0].name
            return not self._sources.is_beside(piece.path, name.partition(".")[0])
        return bool(first and has_import(first))
