"""Writes a wheel again, with some members replaced."""

import base64
import copy
import csv
import hashlib
import io
import os
import shutil
import zipfile
from collections.abc import Mapping

from symcheck.errors import InputError
from symcheck.host.files import MAX_TEXT
from symcheck.packages.wheel import Wheel


def repack(wheel: Wheel, replacements: Mapping[str, str], output: str) -> None:
    """Write a wheel again. `replacements` maps a member's name to its new file."""
    record = f"{wheel.info_folder}/RECORD"
    if record not in wheel.members:
        raise InputError(f"{wheel.path}: it has no RECORD")
    if wheel.members[record].file_size > MAX_TEXT:
        raise InputError(f"{wheel.path}: its RECORD is too large to rewrite")
    if any(f"{record}.{kind}" in wheel.members for kind in ("jws", "p7s")):
        raise InputError(f"{wheel.path}: it is signed, and a repair would break the signature")
    names = {member.header_offset: name for name, member in wheel.members.items()}
    # `wheel.archive` lists no folders, so the entries come from the file itself.
    with zipfile.ZipFile(wheel.path) as original, zipfile.ZipFile(output, "w") as archive:
        archive.comment = original.comment
        for member in original.infolist():
            name, entry = names.get(member.header_offset, ""), copy.copy(member)
            if member.is_dir():
                archive.writestr(entry, b"", zipfile.ZIP_STORED)
            elif name == record:
                listed = wheel.archive.read(member, MAX_TEXT).decode(errors="surrogateescape")
                text = _with_new_hashes(listed, replacements)
                archive.writestr(entry, text.encode(errors="surrogateescape"))
            else:
                path = replacements.get(name) or wheel.archive.inflate(member)
                entry.file_size = os.path.getsize(path)
                with open(path, "rb") as source, archive.open(entry, "w") as packed:
                    shutil.copyfileobj(source, packed)
            entry.external_attr = member.external_attr  # zipfile turns an unset mode into 0o600


def _with_new_hashes(record: str, replacements: Mapping[str, str]) -> str:
    listed = csv.reader(io.StringIO(record, newline=""))
    rows = (row for row in listed if row and row[0] not in replacements)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for name, path in replacements.items():
        with open(path, "rb") as file:
            digest = base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest())
        writer.writerow((name, f"sha256={digest.decode().rstrip('=')}", os.path.getsize(path)))
    writer.writerows(rows)
    return text.getvalue()
