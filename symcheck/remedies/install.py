"""Install commands, in the words of the installer that made the environment."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from symcheck.catalogue.history import numbers
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.packages.requirements import Unmet, dependents_of
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.host.shell import CHANNEL_PLACEHOLDER, INDEX_PLACEHOLDER
from symcheck.logs.kinds import Layout
from symcheck.packages.distributions import (
    Ambiguous,
    CondaPackage,
    Distribution,
    Installed,
    canonical_name,
    project_in,
)
from symcheck.packages.indexes import is_on_channel, is_on_public_index
from symcheck.packages.module_names import PROJECTS
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target

_CONDA_NAMES = {"torch": "pytorch"}
_FROM_SOURCE = ("--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation")
_FIRST_PIP_WITH_DRY_RUN = (22, 2)
# What `uv pip install --torch-backend` takes, as of uv 0.13.
_UV_BACKENDS = (
    r"cpu|xpu|cu(80|9[0-2]|10[0-2]|11[0-8]|12[0-689]|13[02])"
    r"|rocm(4\.0\.1|4\.[12]|5\.1\.1|5\.[2-7]|5\.4\.2|6\.[0-4]|6\.2\.4|7\.[0-2])"
)


class Installer(NamedTuple):
    """Writes every command that installs, downloads or removes a Python or conda package."""

    tool: str = "pip"  # pip, uv or conda
    # The words before and after the verb. There is no program if nothing may install here.
    program: tuple[str, ...] = ("python", "-m", "pip")
    place: tuple[str, ...] = ()
    channel: str = ""
    installed: Installed | None = None  # a log does not tell
    vouched: frozenset[str] = frozenset()  # names that the user's index is seen to have

    @classmethod
    def of(cls, target: Target, distribution: Distribution | None = None) -> "Installer":
        """Return the environment's installer: conda only for a distribution that it installed."""
        if distribution and distribution.installer == "conda":
            return cls._conda(target, distribution)
        python, settings = target.interpreter.path, target.import_path.settings
        pip, marker = cls(installed=target.installed), "EXTERNALLY-MANAGED"
        if not settings and target.tree.is_file(f"{target.interpreter.standard_library}/{marker}"):
            return pip._replace(program=())
        has_pip, installed = target.find_module("pip"), target.installed.all
        if "uv" in settings or (not has_pip and any(one.installer == "uv" for one in installed)):
            return cls("uv", ("uv", "pip"), ("--python", python), installed=target.installed)
        return pip._replace(
            program=(python, "-m", "pip") if has_pip else ("pip", "--python", python)
        )

    @classmethod
    def in_log(cls, case: LogCase) -> "Installer":
        is_uv = Layout.UV in case.clues.layouts
        return cls("uv", ("uv", "pip"), ("--python", "python")) if is_uv else cls()

    @classmethod
    def conda_of(cls, case: Case | LogCase) -> "Installer | None":
        """Return conda as the installer, or None if the environment is not conda's."""
        if isinstance(case, LogCase):
            return cls("conda", ("conda",)) if case.is_conda else None
        return cls._conda(case.target, None) if case.target.is_conda else None

    @classmethod
    def _conda(cls, target: Target, distribution: Distribution | None) -> "Installer":
        """Return conda with the package's channel, since another may have a stranger's package."""
        history = target.tree.read_text(f"{target.prefix}/conda-meta/history")
        maker = re.search(r"(?m)^# cmd: (?:\S*/)?(micromamba|mamba|conda)\b", history)
        package = listed_as(target, distribution) if distribution else None
        package = package if isinstance(package, CondaPackage) else target.installed.get("python")
        channel = package.channel if isinstance(package, CondaPackage) else ""
        program = (maker[1] if maker else "conda",)
        return cls("conda", program, ("--prefix", target.prefix), channel, target.installed)

    def install(
        self,
        *requirements: str,
        held: Sequence[str] = (),
        options: Sequence[str] = (),
        verb: str = "install",
    ) -> Install:
        """Return an install of pip-style requirements. `held` pins what is to stay as it is."""
        start = (*self.program, verb, *self.place, *self._index_options(requirements), *options)
        wanted, kept = map(self._spelled_for_tool, (requirements, held))
        install = Install(self.tool, start if self.program else (), wanted, kept)
        if self.tool != "conda" or verb != "install" or "--force-reinstall" in options:
            return install
        # If conda moved a package that pip has replaced, conda's files would land on pip's.
        named = set(map(project_in, (*install.requirements, *install.held)))
        stale = self.installed.superseded if self.installed else ()
        pins = (f"{one.name}=={one.version}" for one in stale if project_in(one.name) not in named)
        return install._replace(bounds=tuple(pins))

    def reinstall(self, *requirements: str, options: Sequence[str] = ()) -> Install:
        # uv links files from its cache, so damage to one is damage to the other.
        extra = {"pip": ["--no-deps"], "uv": ["--no-deps", "--no-cache"], "conda": []}[self.tool]
        return self.install(*requirements, options=["--force-reinstall", *extra, *options])

    def editable(self, project: str) -> Install:
        """Build a project in place. Its requirements might be private, or move other packages."""
        return self.install(project, options=["--no-deps", "-e"])

    def upgrade(self, name: str, held: Sequence[str] = ()) -> Install:
        if self.tool != "conda":
            return self.upgrade_wheels([name], held)
        # `conda update` takes no pins, so it is only for a package whose release is not known.
        present = self.installed.conda if self.installed else ()
        if version := next((one.version for one in present if one.name == name), None):
            return self.install(f"{name}>{version}", held=held)
        return self.install(name, verb="update")

    def upgrade_wheels(self, names: Sequence[str], held: Sequence[str] = ()) -> Install:
        # uv's `--upgrade` would move all that they depend on too.
        own = [f"--upgrade-package={name}" for name in self._spelled_for_tool(names)]
        return self.install(*names, held=held, options=own if self.tool == "uv" else ["--upgrade"])

    def rebuild(self, requirement: str, *options: str) -> Install:
        """Return an install from source, with no cached wheel and no isolated build."""
        return self.install(requirement, options=[*_FROM_SOURCE, *options])._replace(compiles=True)

    def replacing(self, target: Target, old: Distribution, install: Install) -> Install | None:
        """Return the install with the removal of `old` before it, or None if that is not safe.

        uv removes without asking, and conda takes along all that depends on the package.
        """
        pip = target.installed.get("pip")
        is_old_pip = pip and numbers(pip.version) < _FIRST_PIP_WITH_DRY_RUN
        if self.tool != "pip" or not self.program or is_old_pip or old.installer == "conda":
            return None
        if any(dependents_of(target, old.name)):
            return None
        return install._replace(
            removal=(*self.program, "uninstall", *self._spelled_for_tool([old.name]))
        )

    @property
    def index_option(self) -> str:
        # uv ignores `--index-url` where a default index is set.
        return "--default-index" if self.tool == "uv" else "--index-url"

    def has_own_index(self, variant: str) -> bool:
        """Whether an index serves builds such as `+cu124`. Any other is somebody's own build."""
        return self.tool != "conda" and bool(re.match(r"cpu|xpu|cu\d|rocm\d", variant))

    def backend_options(self, variant: str) -> list[str]:
        """Return the options that reach PyTorch's index for such a build, if the tool has any."""
        is_known = self.tool == "uv" and re.fullmatch(_UV_BACKENDS, variant)
        return [f"--torch-backend={variant}"] if is_known else []

    def _index_options(self, requirements: Sequence[str]) -> list[str]:
        """Return the options for where to look. A name not known there gets a placeholder."""
        # A path or a URL is not looked up.
        names = [project_in(one) for one in requirements if not re.match(r"[/.]|\S+ @ ", one)]
        if self.tool != "conda":
            installed = self.installed.all if self.installed else ()
            doubtful = set(names) - self.vouched - PROJECTS
            is_known = all(is_on_public_index(name, installed) for name in doubtful)
            return [] if is_known else [self.index_option, INDEX_PLACEHOLDER]
        packages = self.installed.conda if self.installed else ()
        if not all(is_on_channel(name, self.channel, packages) for name in names):
            return ["--channel", CHANNEL_PLACEHOLDER]
        return [f"--channel={self.channel}"] if self.channel else []

    def _spelled_for_tool(self, requirements: Sequence[str]) -> tuple[str, ...]:
        # A name comes from metadata, and must not be taken for an option.
        names = (requirement.lstrip("-") for requirement in requirements)
        return tuple(map(_conda_spec, names) if self.tool == "conda" else names)


def _conda_spec(requirement: str) -> str:
    name = re.split(r"[^\w.-]", requirement)[0]
    version = requirement[len(name) :].replace("==", "=").partition("+")[0]
    return _CONDA_NAMES.get(name, name) + version


def with_index_advice(summary: str, variant: str) -> str:
    return f"{summary}; add the `--index-url` of your `+{variant}` build"


def listed_as(target: Target, distribution: Distribution) -> Distribution:
    """Return the entry that its installer knows: conda has its own names and versions."""
    if distribution.installer != "conda" or isinstance(distribution, CondaPackage):
        return distribution
    files = set(distribution.libraries)
    holders = (
        package
        for package in target.installed.conda
        if distribution.record in package.metadata_folders or files.intersection(package.libraries)
    )
    return next(holders, distribution)


def pin_of(target: Target, distribution: Distribution) -> str:
    listed = listed_as(target, distribution)
    return f"{listed.name}=={listed.version}" if listed.version else listed.name


def is_listed(distribution: Distribution) -> bool:
    """Whether it was installed by name, from an index or a channel, public or not."""
    return distribution.origin.kind in ("index", "conda")


def reinstall_fix(target: Target, distribution: Distribution, summary: str = "") -> Fix:
    """Return the fix that installs the same release again, from where it came."""
    origin, installer = distribution.origin, Installer.of(target, distribution)
    summary = summary or f"install {distribution.name} again"
    if origin.kind == "system":
        return system_reinstall_fix(distribution.record, summary)
    if origin.kind == "build":
        return Fix(f"build the wheel of {distribution.name} again, in a clean checkout")
    if is_listed(distribution):
        variant = distribution.version.partition("+")[2]
        is_torch = distribution.name.startswith("torch")
        options = installer.backend_options(variant) if is_torch else []
        if installer.has_own_index(variant) and not options:
            summary = with_index_advice(summary, variant)
        install = installer.reinstall(pin_of(target, distribution), options=options)
    elif not can_fetch(target, distribution):
        return Fix(f"{summary}, {where_to_get(distribution)}")
    elif origin.is_editable:
        install = installer.install(
            origin.location, options=["--force-reinstall", "--no-deps", "-e"]
        )
    else:
        install = installer.reinstall(origin.location)
    return remedy(target.platform, summary, install._replace(restores=distribution.name))


def system_reinstall_fix(path: str, summary: str) -> Fix:
    word = shlex.quote(path)
    on_fedora = Fix("on Fedora or RHEL", commands=(f'dnf reinstall "$(rpm -qf {word})"',))
    command = f'apt-get install --reinstall "$(dpkg-query -S {word} | cut -d: -f1)"'
    return Fix(f"{summary}; on Debian or Ubuntu", commands=(command,), alternatives=(on_fedora,))


def other_release_fix(
    target: Target, distribution: Distribution, summary: str, specifier: str = ""
) -> Fix:
    """Return the fix that installs another release; without a specifier, the newest."""
    if not is_listed(distribution):
        return Fix(
            f"{summary}{f' (`{specifier}`)' if specifier else ''}, {where_to_get(distribution)}"
        )
    installer, name = Installer.of(target, distribution), listed_as(target, distribution).name
    if specifier:
        return remedy(target.platform, summary, installer.install(name + specifier))
    # Its newest release would bring the newest framework or NumPy along.
    bases = map(target.installed.get, (*(kind.module for kind in FRAMEWORKS), "numpy"))
    required = set(map(project_in, distribution.requirements))
    needed = (base for base in bases if base and base.name in required)
    holdable = (base for base in needed if installer.tool != "conda" or base.installer == "conda")
    held = [pin_of(target, base) for base in holdable]
    return remedy(target.platform, summary, installer.upgrade(name, held))


def requirement_fix(target: Target, unmet: Unmet) -> Fix:
    """Return the fix that installs what a distribution requires."""
    present, name = unmet.installed, canonical_name(unmet.requirement.name)
    summary = f"install the {name} that {unmet.user.name} requires"
    if unmet.requirement.url:
        return Fix(f"{summary}, from {unmet.requirement.url}")
    # A local version marks a special build, which the index would replace by the usual one.
    if present and (present.origin.kind != "unknown" or "+" in present.version):
        return other_release_fix(target, present, summary, str(unmet.requirement.specifier))
    return remedy(target.platform, summary, Installer.of(target).install(unmet.wanted))


def can_fetch(target: Target, distribution: Distribution) -> bool:
    """Whether its record names a URL, or a path that is still there."""
    origin = distribution.origin
    return target.tree.exists(origin.location) if origin.is_path else bool(origin.location)


def where_to_get(distribution: Distribution) -> str:
    """Return a clause on where to get a package that cannot be installed by name."""
    origin = distribution.origin
    if origin.kind == "system":
        return "with the system's package manager"
    if origin.kind == "build":
        return "from its own project"
    if isinstance(distribution, Ambiguous):
        return "after you have uninstalled each release of it that is recorded"
    if origin.location:
        return f"from wherever you got {origin.location.rpartition(' @ ')[2]}"
    return "from wherever you got it: nothing shows that an index has it"
