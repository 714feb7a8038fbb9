"""Adds the releases that the catalogue lacks."""

import argparse
import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from subprocess import CalledProcessError
from tarfile import TarError
from zipfile import BadZipFile

from isal import isal_zlib
from zstandard import ZstdError

from symcheck.catalogue.blocks import CatalogueError
from symcheck.catalogue.queries import DATA, data_file
from symcheck.catalogue.table import Table
from symcheck.errors import DamagedError
from tools.catalogue.extract import contents_of
from tools.catalogue.origins import ORIGINS
from tools.catalogue.sources import Source, find_sources
from tools.catalogue.update import update

_FAULTS: tuple[type[Exception], ...] = (
    OSError,
    HTTPException,
    CalledProcessError,
    ValueError,
    BadZipFile,
    TarError,
    ZstdError,
    isal_zlib.error,  # type: ignore[assignment]  # its stub calls the class an instance
    DamagedError,
    CatalogueError,
)
log = logging.getLogger(__name__)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="nox -s catalogue --", description=__doc__)
    parser.add_argument("packages", nargs="*", metavar="PACKAGE[==VERSION]", default=[*ORIGINS])
    parser.add_argument("--remake", action="store_true", help="start from no data")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder to update")
    parser.add_argument("--cache", type=Path, default=Path("~/.cache/symcheck-catalogue"))
    parser.add_argument("--jobs", type=int, default=4, help="downloads at a time")
    options = parser.parse_args(arguments)
    wanted = [text.partition("==")[::2] for text in options.packages]
    for package, version in wanted:
        if package not in ORIGINS:
            parser.error(f"no package {package}: choose from {', '.join(ORIGINS)}")
        if version and options.remake:
            parser.error("--remake takes whole packages")
    complete = True
    for package, version in wanted:
        try:
            complete &= _build(package, version, options)
        except _FAULTS as error:
            log.error("%s: %s", package, error)
            complete = False
    return 0 if complete else 1


def _build(package: str, version: str, options: argparse.Namespace) -> bool:
    origin, path = ORIGINS[package], data_file(options.data, package)
    cache = options.cache.expanduser() / package
    old = Table(path) if path.exists() and not options.remake else None
    have = {release.version for release in old.releases} if old else set()
    sources = [source for source in find_sources(origin) if version in ("", source.version)]
    if not sources:
        raise ValueError(f"found no release {version}".strip())
    missing = [source for source in sources if source.version not in have]

    def fetch(source: Source) -> bool:
        try:
            contents_of(source.archive, origin, cache)
        except _FAULTS as error:
            log.error("%s %s: %s", package, source.version, error)
            return False
        log.info("%s %s: read %s", package, source.version, source.archive.name)
        return True

    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        ready = [s for s, ok in zip(missing, pool.map(fetch, missing), strict=True) if ok]
    if ready:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Back from the cache one at a time: together they would take many gigabytes.
        update(path, package, old, ((s, contents_of(s.archive, origin, cache)) for s in ready))
    log.info("%s: added %d of %d missing releases", package, len(ready), len(missing))
    return len(ready) == len(missing)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    sys.exit(main())
