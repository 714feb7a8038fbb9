"""Small releases, and what is said of them."""

import sys

from symcheck.cli import main
from tests.wheels.building import PYTHON, pack

OLD_GLIBC, NEW_GLIBC = "manylinux_2_17_x86_64", "manylinux_2_28_x86_64"
OURS = f"{PYTHON}-{PYTHON}"


def wheel(shop, members, folder="dist", *, python=OURS, platform=OLD_GLIBC, **options):
    """Those in the folder `old` are of the release before."""
    options.setdefault("version", "0.9" if folder == "old" else "1.0")
    built = pack(shop, members, tags=f"{python}-{platform}", **options)
    (shop.root / folder).mkdir(parents=True, exist_ok=True)
    return built.rename(shop.root / folder / built.name).relative_to(shop.root)


def regressions(report):
    return [(f.severity, f.message) for f in report.findings if f.cause == "regression"]


def command(capsys, *words):
    """Its status, and both streams."""
    status = main([*map(str, words), "--python", sys.executable])
    return status, *capsys.readouterr()
