"""Which release of a framework or runtime exports which symbol."""

from symcheck.releases.blocks import CatalogueError
from symcheck.releases.catalogue import PACKAGES, Catalogue
from symcheck.releases.release import Release

__all__ = ["PACKAGES", "Catalogue", "CatalogueError", "Release"]
