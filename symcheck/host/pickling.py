"""Turns values into bytes and back, with no way for the bytes to have a function called."""

import pickle
import sys
from collections.abc import Callable, Collection, Mapping
from enum import Enum
from io import BytesIO
from typing import Any, NamedTuple


class CodecError(Exception):
    """The value holds something that is not data, or the bytes do."""


class ByName(NamedTuple):
    """How an object that is not data, such as a parsed file, is named and found again."""

    name_of: Callable[[Any], object]  # raises CodecError if it has none
    find: Callable[[Any], object]


class Codec(NamedTuple):
    modules: Collection[str]  # whose classes hold only data
    named: Mapping[type, ByName] = {}
    # Classes with `__slots__` whose instances refer to one another too deeply for recursion.
    linked: tuple[type, ...] = ()

    def encode(self, value: object) -> bytes:
        pickler = _Pickler(stream := BytesIO(), self)
        try:
            pickler.dump(value)
            while shells := pickler.take_shells():
                pickler.dump([(one, one.__getstate__()[1]) for one in shells])
        except (pickle.PicklingError, TypeError, RecursionError) as error:
            raise CodecError(error) from None
        return stream.getvalue()

    def decode(self, data: bytes) -> Any:
        unpickler = _Unpickler(stream := BytesIO(data), self)
        value = unpickler.load()
        while stream.tell() < len(data):
            for shell, state in unpickler.load():
                for name, content in state.items():
                    setattr(shell, name, content)
        return value

    def allows(self, found: object) -> bool:
        return isinstance(found, type) and found.__module__ in self.modules


class _Named:
    """Stands in a pickle for the function that finds an object by its name."""


class _Shell:
    """Stands in a pickle for the function that makes an instance with no attributes yet."""


class _Pickler(pickle.Pickler):
    def __init__(self, stream: BytesIO, codec: Codec) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._codec, self._plain, self._shells = codec, set[type](), list[Any]()

    def take_shells(self) -> list[Any]:
        shells, self._shells = self._shells, []
        return shells

    def reducer_override(self, value: Any) -> Any:
        if (kind := type(value)) in self._plain:
            return NotImplemented
        codec = self._codec
        if kind in codec.linked:
            self._shells.append(value)
            return _Shell, (kind,)
        for number, (base, by_name) in enumerate(codec.named.items()):
            if isinstance(value, base) and (name := by_name.name_of(value)) is not NotImplemented:
                return _Named, (number, name)
        if not (codec.allows(kind) or codec.allows(value) or value in (_Named, _Shell)):
            raise CodecError(f"{value!r} is not data")
        if isinstance(value, Enum):  # early releases of Python 3.11 would name a function
            return kind, (value.value,)
        if not isinstance(value, (type, *codec.named)):
            self._plain.add(kind)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: BytesIO, codec: Codec) -> None:
        super().__init__(stream)
        self._codec, self._finders = codec, [one.find for one in codec.named.values()]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _Named.__name__):
            return lambda number, key: self._finders[number](key)
        if (module, name) == (__name__, _Shell.__name__):
            return object.__new__
        if module in self._codec.modules and "." not in name:
            __import__(module)
            if self._codec.allows(found := getattr(sys.modules[module], name, None)):
                return found
        raise CodecError(f"{module}.{name} is not data")
