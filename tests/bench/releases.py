"""Rows for whole releases: every Linux wheel of a project's newest one."""

import sys
from pathlib import Path

from tests.bench.timing import Command

BIN = Path(sys.executable).parent
# Each has about 50 wheels: tiny ones, a few megabytes, and a dozen bundled libraries.
PROJECTS = ("cffi", "cryptography", "psycopg2-binary")
AUDIT_EACH = 'for wheel in "$@"; do "$0" show "$wheel"; done'
INFLATE_EACH = """
import sys, zipfile
for path in sys.argv[1:]:
    with zipfile.ZipFile(path) as wheel:
        for member in wheel.infolist():
            with wheel.open(member) as stream:
                while stream.read(1 << 20): pass
"""


def releases(work):
    from tests.real.releases import release_of

    for project in PROJECTS:
        folder = release_of(project)
        wheels = sorted(folder.glob("*.whl"))
        audit = Command(["sh", "-c", AUDIT_EACH, BIN / "auditwheel", *wheels], None)
        peers = {
            "`auditwheel show` on each": audit,
            "inflating them": Command([sys.executable, "-c", INFLATE_EACH, *wheels]),
        }
        ours = Command([BIN / "symcheck", folder, "--python", sys.executable])
        yield f"release: {project}, {len(wheels)} wheels", ours, peers, 1
