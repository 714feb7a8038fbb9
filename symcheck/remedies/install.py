"""Install commands, in the words of whichever installer a package came by."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from symcheck.evidence.case import Case
from symcheck.evidence.log_case import LogCase
from symcheck.logs.kinds import Layout
from symcheck.packages.distributions import Distribution
from symcheck.remedies.remedy import remedy
from symcheck.report import Fix
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target

_CONDA_NAMES = {"torch": "pytorch"}


class Installer(NamedTuple):
    tool: str = "pip"  # pip, uv or conda
    python: str = "python"
    prefix: str | None = None

    @classmethod
    def of(cls, target: Target, distribution: Distribution | None = None) -> "Installer":
        """That of the distribution; without one, the environment's own."""
        if distribution:
            tool = distribution.installer
        else:
            tool = "uv" if "uv" in target.import_path.settings else "pip"
        tool = tool if tool in ("uv", "conda") else "pip"
        return cls(tool, target.interpreter.path, target.prefix)

    @classmethod
    def in_log(cls, case: LogCase) -> "Installer":
        return cls("uv" if Layout.UV in case.clues.layouts else "pip")

    @classmethod
    def conda_of(cls, case: Case | LogCase) -> "Installer | None":
        """For what conda installs better than pip, if the environment is conda's."""
        if isinstance(case, LogCase):
            return cls("conda") if case.is_conda else None
        return cls.of(case.target)._replace(tool="conda") if case.target.is_conda else None

    def install(self, *requirements: str, force: bool = False, torch_backend: str = "") -> Install:
        """Requirements are spelled as pip spells them."""
        if self.tool == "conda":
            specs = [_conda_spec(requirement) for requirement in requirements]
            option = "--force-reinstall" if force else ""
            return Install(requirements, self._command("install", option, names=specs))
        options = ("--force-reinstall", "--no-deps") if force else ()
        backend = f"--torch-backend={torch_backend}" if torch_backend else ""
        return Install(
            requirements, self._command("install", *options, backend, names=requirements)
        )

    def editable(self, project: str) -> Install:
        builder = self._replace(tool="pip") if self.tool == "conda" else self
        return Install((project,), builder._command("install", "-e", names=[project]))

    def upgrade(self, name: str) -> Install:
        if self.tool == "conda":
            return Install((name,), self._command("update", names=[_conda_spec(name)]))
        return Install((name,), self._command("install", "--upgrade", names=[name]))

    def uninstall(self, *names: str) -> str:
        return self._command("remove" if self.tool == "conda" else "uninstall", names=names)

    def rebuild(self, requirement: str) -> Install:
        """A cached wheel would be the same binary; an isolated build would fetch other headers."""
        name = _name_of(requirement)
        builder = self._replace(tool="pip") if self.tool == "conda" else self
        options = ["--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation"]
        options += [f"--no-binary={name}"] if name and not requirement.startswith(".") else []
        return Install((requirement,), builder._command("install", *options, names=[requirement]))

    def _command(self, verb: str, *options: str, names: Sequence[str]) -> str:
        if self.tool == "conda":
            start = ["conda", verb, *(["--prefix", self.prefix] if self.prefix else [])]
        elif self.tool == "uv":
            start = ["uv", "pip", verb, "--python", self.python]
        else:
            start = [self.python, "-m", "pip", verb]
        # A name comes from metadata, and must not be taken for an option.
        return shlex.join([*start, *filter(None, options), *(name.lstrip("-") for name in names)])


def _conda_spec(requirement: str) -> str:
    name = _name_of(requirement)
    version = requirement[len(name) :].replace("==", "=").partition("+")[0]
    return _CONDA_NAMES.get(name, name) + version


def _name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def reinstall_fix(target: Target, distribution: Distribution, summary: str = "") -> Fix:
    installer = Installer.of(target, distribution)
    install = installer.install(f"{distribution.name}=={distribution.version}", force=True)
    return remedy(target.platform, summary or f"install {distribution.name} again", install)
