"""Which package a missing library should have come with, as far as names and paths tell."""

import os
import re

from symcheck.evidence.case import Case
from symcheck.evidence.requirements import requirements_on
from symcheck.formats.elf.symbols import Image
from symcheck.loading.objects import Loaded
from symcheck.packages.distributions import Distribution, canonical_name
from symcheck.remedies.install import Installer
from symcheck.report import Fix

VENDOR_HASH = re.compile(r"[-.][0-9a-f]{8}[.-]")  # what a repair tool puts in a copy's name


def folders_searched(image: Image, origin: str, site: str) -> set[str]:
    """The top folders of site-packages into which the file's own search path leads."""
    entries = image.search_path.replace("${ORIGIN}", "$ORIGIN").split(":")
    places = (os.path.normpath(entry.replace("$ORIGIN", origin)) for entry in entries)
    return {p[len(site) + 1 :].partition("/")[0] for p in places if p.startswith(f"{site}/")}


def owed(case: Case, owner: Loaded, name: str) -> tuple[str, Fix] | None:
    """A note that says who should have supplied the library, and the command that makes it so."""
    target, user = case.target, case.distribution_of(owner)
    for listing_it, path in target.installed.libraries_named(name):
        if not target.tree.exists(path):
            return f"{listing_it} lists {path}, but it is gone", reinstall_fix(case, listing_it)
    if user is None:
        return None
    tops = folders_searched(owner.image, owner.origin, os.path.dirname(user.record))
    for top in sorted(map(canonical_name, tops)):
        asked = requirements_on(target, user, re.escape(top))
        if asked and not target.installed.get(top):
            command = Installer.of(target, user).install(f"{top}{asked[0].specifier}")
            note = f"{user} requires {top} and looks there, but it is not installed"
            return note, Fix(f"install {top}", commands=(command,))
    if VENDOR_HASH.search(name) and any(top.endswith(".libs") for top in tops):
        return f"its name is that of a copy that {user} should ship", reinstall_fix(case, user)
    return None


def reinstall_fix(case: Case, distribution: Distribution) -> Fix:
    installer = Installer.of(case.target, distribution)
    command = installer.install(f"{distribution.name}=={distribution.version}", force=True)
    return Fix(f"install {distribution.name} again", commands=(command,))
