"""Opens a tar of a file tree, a `docker save` archive or an OCI layout.

OCI's image specification: image-layout.md, image-index.md, manifest.md and config.md.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from symcheck.errors import InputError
from symcheck.host.images.accounts import account_of
from symcheck.host.images.layers import Layers
from symcheck.host.images.tars import ImageError, Span, Tars
from symcheck.host.layered_files import Folder, LayeredTree, Root
from symcheck.host.paths import native

MAX_LAYERS, MAX_JSON = 500, 8 << 20
_MAX_MANIFESTS = 200
_PROCESSORS = {
    "x86_64": "amd64",
    "aarch64": "arm64",
    "i686": "386",
    "armv7l": "arm",
}  # as Go has them

Blobs = Callable[[str], Span]


class Settings(NamedTuple):
    """How a container of an image starts."""

    variables: Mapping[str, str] = {}
    working_directory: str = ""
    user: str = ""
    program: str = ""
    home: str = ""  # that of its user


def open_image(path: str, scratch: str, processor: str) -> tuple[Root, Settings]:
    """Return an image's files and settings. Of several builds, the processor's is preferred."""
    tars, root = Tars(scratch), Layers(path, scratch)
    try:
        if os.path.isdir(native(path)):
            blobs = _blobs_in(Folder(path), lambda tree, name: Span.of(tree.locate(name)))
        else:
            outer = _outer_tar(path, tars, scratch)
            if not outer.top.keys() & {"manifest.json", "oci-layout"} or "usr" in outer.top:
                return _without_wrapper(outer), Settings()
            blobs = _blobs_in(outer, lambda tree, name: outer.node(tree.real_path(name)))
        config, layers = _chosen(list(_images(blobs)), _PROCESSORS.get(processor, processor))
        for layer in layers:
            root.apply(tars.members(blobs(layer)))
        settings = _settings(config)
        account = account_of(LayeredTree(root, cwd="/"), settings.user)
        root.enter_as(account.number, account.groups)
        return root, settings._replace(home=account.home)
    except ImageError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(f"{path}: its manifest or its configuration is malformed") from None
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None


def _outer_tar(path: str, tars: Tars, scratch: str) -> Layers:
    if not os.path.isfile(native(path)):  # a pipe cannot be read twice
        raise ImageError("it is neither a folder nor a regular file")
    span, outer = Span.of(native(path)), Layers(path, scratch)
    if b"hsqs" in (start := next(span.pieces(), b""))[:4] or b"SIF_MAGIC" in start[:64]:
        raise ImageError("it is a SquashFS image; unpack it into a folder, and name that")
    outer.apply(tars.members(span))
    return outer


def _without_wrapper(tree: Layers) -> Layers:
    """Step into the only folder of a tar such as `tar cf image.tar rootfs` makes."""
    (name, inner), *others = tree.top.items() or [("", "")]
    if isinstance(inner, dict) and not others and name != "usr":
        tree.top = inner
    return tree


def _blobs_in(root: Root, find: Callable[[LayeredTree, str], object]) -> Blobs:
    tree = LayeredTree(root, cwd="/")  # so that no link leads out of it

    def blob(name: str) -> Span:
        if not tree.is_file(name) or not isinstance(found := find(tree, name), Span):
            raise ImageError(f"its `{name}` is missing")
        return found

    return blob


def _images(blobs: Blobs) -> Iterator[tuple[Any, list[str]]]:
    """Yield each image's configuration and layers. An index may list some that were not saved."""
    try:
        listed = _json(blobs, "manifest.json")
    except ImageError:
        pending = list(_json(blobs, "index.json")["manifests"])
        for number, entry in enumerate(pending):  # it grows as we go
            try:
                found = _json(blobs, _blob_name(entry)) if number < _MAX_MANIFESTS else {}
            except ImageError:
                continue
            pending += found.get("manifests", ())
            if "layers" in found:
                yield _json(blobs, _blob_name(found["config"])), [*map(_blob_name, found["layers"])]
    else:
        yield from ((_json(blobs, one["Config"]), one["Layers"]) for one in listed[:_MAX_MANIFESTS])


def _chosen(images: list[tuple[Any, list[str]]], processor: str) -> tuple[Any, list[str]]:
    # Attestations are stored as images for the system `unknown`.
    usable = {tuple(layers): config for config, layers in images if config.get("os") == "linux"}
    own = {layers: c for layers, c in usable.items() if c.get("architecture") == processor}
    if not usable:
        raise ImageError("it holds no image for Linux")
    if len(own or usable) > 1:
        raise ImageError(f"it holds {len(usable)} images; save one of them by itself")
    ((layers, config),) = (own or usable).items()
    if len(layers) > MAX_LAYERS:
        raise ImageError(f"it has more than the limit of {MAX_LAYERS} layers")
    return config, list(layers)


def _settings(config: Any) -> Settings:
    own = config.get("config") or {}
    pairs = (line.partition("=") for line in own.get("Env") or ())
    program = (own.get("Entrypoint") or own.get("Cmd") or [""])[0]
    texts = (own.get("WorkingDir") or "/", own.get("User") or "", program)
    if any("\0" in text for text in (*texts, *(own.get("Env") or ()))):
        raise ValueError
    return Settings({name: value for name, _, value in pairs}, *map(str.strip, texts))


def _blob_name(descriptor: Any) -> str:
    if not re.fullmatch(r"\w+:\w+", descriptor["digest"]):
        raise ValueError
    return "blobs/" + str(descriptor["digest"]).replace(":", "/")


def _json(blobs: Blobs, name: str) -> Any:
    if (span := blobs(name)).size > MAX_JSON:
        raise ImageError(f"its `{name}` is larger than the limit of {MAX_JSON >> 20} MiB")
    return json.loads(b"".join(span.pieces()))
