"""Install commands, in the words of whichever installer a package came by."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from symcheck.packages.distributions import Distribution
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

    def install(self, *requirements: str, force: bool = False, torch_backend: str = "") -> str:
        """Requirements are spelled as pip spells them."""
        if self.tool == "conda":
            specs = [_conda_spec(requirement) for requirement in requirements]
            return self._command("install", "--force-reinstall" * force, names=specs)
        options = ("--force-reinstall", "--no-deps") if force else ()
        backend = f"--torch-backend={torch_backend}" * bool(torch_backend)
        return self._command("install", *options, backend, names=requirements)

    def upgrade(self, name: str) -> str:
        if self.tool == "conda":
            return self._command("update", names=[_conda_spec(name)])
        return self._command("install", "--upgrade", names=[name])

    def uninstall(self, *names: str) -> str:
        return self._command("remove" if self.tool == "conda" else "uninstall", names=names)

    def rebuild(self, requirement: str) -> str:
        """A cached wheel would be the same binary; an isolated build would fetch other headers."""
        name = _name_of(requirement)
        builder = self._replace(tool="pip") if self.tool == "conda" else self
        options = ["--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation"]
        options += [f"--no-binary={name}"] if name and not requirement.startswith(".") else []
        return builder._command("install", *options, names=[requirement])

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


def shell_path(path: str) -> str:
    """A path as one shell word that no command takes for an option or a response file."""
    return shlex.quote(os.path.join(".", path) if path.startswith(("-", "@")) else path)
