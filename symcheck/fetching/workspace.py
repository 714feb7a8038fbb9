"""Where pip or uv runs: a scratch environment that has the target's metadata, and no code."""

import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from symcheck.errors import FetchError
from symcheck.host.children import run_confined
from symcheck.host.downloads import size_of
from symcheck.host.paths import native
from symcheck.host.variables import for_child
from symcheck.packages.distributions import CondaPackage
from symcheck.targets.target import Target

_SECONDS = 1800  # for one command, which may download a framework
_SECONDS_BETWEEN_SIZES = 0.25
# These settings are for installing. The first keeps pip from starting the `python` that it is set
# up for, whose `.pth` files would run.
_OVERRIDES = {
    "_PIP_RUNNING_IN_SUBPROCESS": "1",
    "PIP_QUIET": "0",
    "PIP_REQUIRE_HASHES": "0",
    "UV_REQUIRE_HASHES": "0",
}


class Finished(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def complaint(self) -> str:
        """The last line of its errors. Any part of a URL may be a credential, so none is kept."""
        return re.sub(r"\w+://\S+", "the index", self.errors.strip().rpartition("\n")[2])[
            -200:
        ].strip()


class Workspace:
    """Runs the installer, and counts what it downloads against a limit.

    The target's own interpreter is never started with its packages, whose `.pth` files would run.
    """

    def __init__(self, target: Target, folder: str, megabytes: int) -> None:
        self.target, self.folder, self._megabytes = target, Path(folder), megabytes
        self.downloads = self.folder / "downloads"  # emptied before each command
        self._room = megabytes * 1_000_000

    @cached_property
    def python(self) -> str:
        """The interpreter of an environment in which the same releases seem to be installed."""
        interpreter, root = self.target.interpreter, self.folder / "environment"
        done = self.run(
            [native(interpreter.path), "-ISB", "-m", "venv", "--without-pip", str(root)]
        )
        if done.status:
            raise FetchError(f"Python {interpreter.series} cannot make a virtual environment")
        site = next(root.rglob("site-packages"))
        installed = self.target.installed
        for one in reversed(installed.all):
            if re.fullmatch(r"\d[\w.+!]*", one.version) and not isinstance(one, CondaPackage):
                stem = one.name.replace("-", "_")
                for shadowed in site.glob(f"{stem}-*"):
                    shutil.rmtree(shadowed)
                # An installer would fetch and build a requirement that is given by URL.
                kept = re.findall(r"(?m)^(?:Requires-Dist|Provides-Extra):[^@\n]*$", one.headers)
                lines = ("Metadata-Version: 2.1", f"Name: {one.name}", f"Version: {one.version}")
                (info := site / f"{stem}-{one.version}.dist-info").mkdir()
                (info / "METADATA").write_text("\n".join((*lines, *kept, "")), "utf-8", "replace")
        if (settings := Path(native(self.target.prefix), self.pip_settings)).is_file():
            shutil.copy(settings, root)
        return str(root / ("Scripts/python.exe" if interpreter.is_for_windows else "bin/python"))

    @property
    def pip_settings(self) -> str:
        """The name of pip's configuration file."""
        return "pip.ini" if self.target.interpreter.is_for_windows else "pip.conf"

    def write(self, name: str, lines: Sequence[str]) -> str:
        """Write a list of requirements, and return its path."""
        (path := self.folder / name).write_text("\n".join(lines), "utf-8")
        return str(path)

    def run(
        self,
        command: Sequence[str],
        cwd: str = "",
        *,
        is_counted: bool = False,
        added: Mapping[str, str] = {},
    ) -> Finished:
        """Run a command. Raises FetchError if it cannot start, or goes past the limit."""
        shutil.rmtree(self.downloads, ignore_errors=True)
        (temporary := self.downloads / "temporary").mkdir(parents=True)
        variables = for_child(self.target.variables, lambda folder: folder.startswith("/"))
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)) | _OVERRIDES
        variables |= added
        watch, sizes = self._watcher(temporary) if is_counted else (lambda: None, [])
        with (
            open(self.folder / "output", "w+b") as output,
            open(self.folder / "errors", "w+b") as errors,
        ):
            try:
                where = cwd or self.target.tree.start
                status = run_confined(command, variables, where, errors, _SECONDS, output, watch)
            except OSError as error:
                raise FetchError(f"cannot run {command[0]}: {error.strerror}") from None
        if status is None:
            raise FetchError(f"the index gave no answer in {_SECONDS // 60} minutes")
        if is_counted:
            self._room -= max([*sizes, size_of(str(self.downloads))])
            self._require_room(0)
        texts = ((self.folder / n).read_text("utf-8", "replace") for n in ("output", "errors"))
        return Finished(status, *texts)

    def _watcher(self, folder: Path) -> tuple[Callable[[], None], list[int]]:
        """Return a function that ends a download at the limit, and the sizes that it has seen."""
        sizes: list[int] = []
        start = time.monotonic()

        def watch() -> None:
            if time.monotonic() - start > len(sizes) * _SECONDS_BETWEEN_SIZES:
                sizes.append(size_of(str(folder)))
                self._require_room(sizes[-1])

        return watch, sizes

    def _require_room(self, size: int) -> None:
        if size > self._room:
            limit = f"{self._megabytes:,} MB"
            raise FetchError(f"the limit of {limit} on downloads is reached; raise `--fetch-limit`")
