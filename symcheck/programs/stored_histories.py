"""How a program's history, with the process that it has made, is kept in the cache."""

from typing import Any

from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.host.pickling import ByName, Codec, CodecError
from symcheck.loading.process import Process
from symcheck.targets.target import Target

_DATA = ("builtins", "symcheck.programs.values")
_MODULES = (
    *("programs.history", "programs.steps", "loading.process", "loading.objects"),
    *("loading.failures", "platforms.linux.process", "formats.elf.symbols", "formats.image"),
    "formats.listed",
)


def history_codec(target: Target) -> Codec:
    """Return the codec for events and processes. A binary is stored as its path, and read again."""

    def header_at(path: str) -> Header:
        return target.reader.header(path).slice_for(target.system.processor)

    def path_of(header: Header) -> str:
        if not header.modified:
            raise CodecError("an assumed library has no file")
        return header.path

    named = {
        Header: ByName(path_of, header_at),
        Image: ByName(
            lambda image: path_of(image.header), lambda path: target.reader.parse(header_at(path))
        ),
    }
    return Codec([f"symcheck.{name}" for name in _MODULES], named)


def state_of(part: object) -> dict[str, Any]:
    """Return the attributes that hold data, as opposed to functions and to other parts."""

    def is_data(value: object) -> bool:
        if isinstance(value, dict):
            return not (value and all(map(callable, value.values())))
        is_plain = type(value).__module__ in _DATA and not callable(value)
        return is_plain or isinstance(value, Process)

    return {name: value for name, value in vars(part).items() if is_data(value)}
