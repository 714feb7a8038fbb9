"""Writes layers, `docker save` archives and OCI layouts."""

import hashlib
import io
import json
import os
import tarfile
from typing import NamedTuple


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.SYMTYPE


class Owned(NamedTuple):
    content: bytes | str
    mode: int
    user: int = 0
    group: int = 0


def layer(members, compression=""):
    """A member's content is a path, text, bytes or a `Link`. A name with a slash is a folder's."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{compression}") as archive:
        for name, source in members.items():
            entry, data = tarfile.TarInfo(name), b""
            entry.mode = 0o755
            if isinstance(source, Owned):
                source, entry.mode, entry.uid, entry.gid = source
            if isinstance(source, Link):
                entry.type, entry.linkname = source.kind, source.target
            elif name.endswith("/"):
                entry.type = tarfile.DIRTYPE
            else:
                data = source.read_bytes() if isinstance(source, os.PathLike) else source
                data = data.encode() if isinstance(data, str) else data
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def configuration(architecture="amd64", system="linux", **settings):
    return json.dumps({"os": system, "architecture": architecture, "config": settings})


def saved(layers, **settings):
    """The members of a `docker save` archive."""
    members = {f"{number}/layer.tar": one for number, one in enumerate(layers)}
    manifest = [{"Config": "config.json", "Layers": list(members)}]
    return members | {
        "config.json": configuration(**settings),
        "manifest.json": json.dumps(manifest),
    }


def layout(*images):
    """The members of an OCI layout, for some pairs of layers and a configuration."""
    members = {"oci-layout": '{"imageLayoutVersion": "1.0.0"}'}

    def blob(content):
        data = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256(data if isinstance(data, bytes) else bytes(data)).hexdigest()
        members[f"blobs/sha256/{digest}"] = data
        return {"digest": f"sha256:{digest}"}

    manifests = [
        blob(json.dumps({"config": blob(config), "layers": list(map(blob, layers))}))
        for layers, config in images
    ]
    not_saved = {"digest": f"sha256:{'0' * 64}"}
    index = blob(json.dumps({"manifests": [not_saved, *manifests]}))
    return members | {"index.json": json.dumps({"manifests": [index]})}
