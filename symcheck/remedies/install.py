"""Install commands, in the words of the installer that made the environment."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from symcheck.evidence.case import Case
from symcheck.evidence.log_case import LogCase
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.logs.kinds import Layout
from symcheck.packages.distributions import CondaPackage, Distribution, canonical_name
from symcheck.remedies.remedy import remedy
from symcheck.report import Fix
from symcheck.simulation.changes import Install
from symcheck.targets.target import Target

_CONDA_NAMES = {"torch": "pytorch"}
_FROM_SOURCE = ("--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation")


class Installer(NamedTuple):
    tool: str = "pip"  # pip, uv or conda
    # The words before and after the verb. There is no program if nothing may install here.
    program: tuple[str, ...] = ("python", "-m", "pip")
    place: tuple[str, ...] = ()

    @classmethod
    def of(cls, target: Target, distribution: Distribution | None = None) -> "Installer":
        """The environment's own. In conda's, that is conda only for what conda has installed."""
        if distribution and distribution.installer == "conda":
            return cls._conda(target, distribution)
        python, settings = target.interpreter.path, target.import_path.settings
        marker = f"{target.interpreter.standard_library}/EXTERNALLY-MANAGED"
        if not settings and target.tree.is_file(marker):
            return cls("pip", ())
        has_pip, installed = target.find_module("pip"), target.installed.all
        if "uv" in settings or (not has_pip and any(one.installer == "uv" for one in installed)):
            return cls("uv", ("uv", "pip"), ("--python", python))
        return cls("pip", (python, "-m", "pip") if has_pip else ("pip", "--python", python))

    @classmethod
    def in_log(cls, case: LogCase) -> "Installer":
        is_uv = Layout.UV in case.clues.layouts
        return cls("uv", ("uv", "pip"), ("--python", "python")) if is_uv else cls()

    @classmethod
    def conda_of(cls, case: Case | LogCase) -> "Installer | None":
        """For what conda installs better than pip, if the environment is conda's."""
        if isinstance(case, LogCase):
            return cls("conda", ("conda",)) if case.is_conda else None
        return cls._conda(case.target, None) if case.target.is_conda else None

    @classmethod
    def _conda(cls, target: Target, distribution: Distribution | None) -> "Installer":
        """With the channel, since another one may have a stranger's package of that name."""
        history = target.tree.read_text(f"{target.prefix}/conda-meta/history")
        maker = re.search(r"(?m)^# cmd: (?:\S*/)?(micromamba|mamba|conda)\b", history)
        package = listed_as(target, distribution) if distribution else None
        package = package if isinstance(package, CondaPackage) else target.installed.get("python")
        channel = package.channel if isinstance(package, CondaPackage) else ""
        place = ("--prefix", target.prefix, *([f"--channel={channel}"] if channel else []))
        return cls("conda", (maker[1] if maker else "conda",), place)

    def install(
        self, *requirements: str, held: Sequence[str] = (), options: Sequence[str] = ()
    ) -> Install:
        """Requirements are spelled as pip spells them. `held` pins what is to stay as it is."""
        return Install(self._start("install", *options), self._own(requirements), self._own(held))

    def reinstall(self, requirement: str) -> Install:
        # uv links files from its cache, so damage to one is damage to the other.
        extra = {"pip": ["--no-deps"], "uv": ["--no-deps", "--no-cache"], "conda": []}[self.tool]
        return self.install(requirement, options=["--force-reinstall", *extra])

    def editable(self, project: str) -> Install:
        return self.install(project, options=["-e"])

    def upgrade(self, name: str, held: Sequence[str] = ()) -> Install:
        if self.tool == "conda":
            return Install(self._start("update"), self._own([name]))
        return self.install(name, held=held, options=["--upgrade"])

    def uninstall(self, *names: str) -> str:
        """It asks nothing, or the next line that is pasted would be taken for the answer."""
        if not self.program:
            return ""
        verb = "remove" if self.tool == "conda" else "uninstall"
        place = [word for word in self.place if not word.startswith("--channel")]
        agreed = [] if self.tool == "uv" else ["--yes"]
        return shlex.join([*self.program, verb, *place, *agreed, *self._own(names)])

    def rebuild(self, requirement: str, *options: str) -> Install:
        """A cached wheel would be the same binary; an isolated build would fetch other headers."""
        return self.install(requirement, options=[*_FROM_SOURCE, *options])._replace(compiles=True)

    def _start(self, verb: str, *options: str) -> tuple[str, ...]:
        return (*self.program, verb, *self.place, *options) if self.program else ()

    def _own(self, requirements: Sequence[str]) -> tuple[str, ...]:
        # A name comes from metadata, and must not be taken for an option.
        names = (requirement.lstrip("-") for requirement in requirements)
        return tuple(map(_conda_spec, names) if self.tool == "conda" else names)


def _conda_spec(requirement: str) -> str:
    name = _name_of(requirement)
    version = requirement[len(name) :].replace("==", "=").partition("+")[0]
    return _CONDA_NAMES.get(name, name) + version


def _name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def listed_as(target: Target, distribution: Distribution) -> Distribution:
    """The entry that its installer knows it by: conda has names and versions of its own."""
    if distribution.installer != "conda" or isinstance(distribution, CondaPackage):
        return distribution
    packages = [one for one in target.installed.all if isinstance(one, CondaPackage)]
    files = set(distribution.libraries)
    holders = (package for package in packages if not files.isdisjoint(package.libraries))
    return next(holders, distribution)


def pin_of(target: Target, distribution: Distribution) -> str:
    listed = listed_as(target, distribution)
    return f"{listed.name}=={listed.version}"


def is_listed(distribution: Distribution) -> bool:
    """Whether its name may be given to an installer, which would look it up."""
    return distribution.origin.kind in ("index", "conda")


def reinstall_fix(target: Target, distribution: Distribution, summary: str = "") -> Fix:
    """The same release again, from where it came."""
    origin, installer = distribution.origin, Installer.of(target, distribution)
    summary = summary or f"install {distribution.name} again"
    if origin.kind == "system":
        return system_reinstall_fix(distribution.record, summary)
    if is_listed(distribution):
        return remedy(target.platform, summary, installer.reinstall(pin_of(target, distribution)))
    if not can_fetch(target, distribution):
        return Fix(f"{summary}, {whence(distribution)}")
    if origin.is_editable:
        options = ["--force-reinstall", "--no-deps", "-e"]
        return remedy(target.platform, summary, installer.install(origin.location, options=options))
    return remedy(target.platform, summary, installer.reinstall(origin.location))


def system_reinstall_fix(path: str, summary: str) -> Fix:
    word = shlex.quote(path)
    on_fedora = Fix("on Fedora or RHEL", commands=(f'dnf reinstall "$(rpm -qf {word})"',))
    command = f'apt-get install --reinstall "$(dpkg-query -S {word} | cut -d: -f1)"'
    return Fix(f"{summary}; on Debian or Ubuntu", commands=(command,), alternatives=(on_fedora,))


def other_release_fix(
    target: Target, distribution: Distribution, summary: str, specifier: str = ""
) -> Fix:
    """Without a specifier, the newest release."""
    if not is_listed(distribution):
        return Fix(f"{summary}{f' (`{specifier}`)' if specifier else ''}, {whence(distribution)}")
    installer, name = Installer.of(target, distribution), listed_as(target, distribution).name
    if specifier:
        return remedy(target.platform, summary, installer.install(name + specifier))
    # The newest release of an add-on would bring the newest framework along.
    frameworks = (target.installed.get(kind.module) for kind in FRAMEWORKS)
    required = {canonical_name(_name_of(line)) for line in distribution.requirements}
    held = [pin_of(target, one) for one in frameworks if one and one.name in required]
    return remedy(target.platform, summary, installer.upgrade(name, held))


def can_fetch(target: Target, distribution: Distribution) -> bool:
    """Whether its record names a URL, or a path that is still there."""
    origin = distribution.origin
    return target.tree.exists(origin.location) if origin.is_path else bool(origin.location)


def whence(distribution: Distribution) -> str:
    """Ends a sentence on getting a package that no installer may be asked for by name."""
    origin = distribution.origin
    if origin.kind == "system":
        return "with the system's package manager"
    if origin.kind == "build":
        return "from its own project"
    if origin.location:
        return f"from wherever you got {origin.location.rpartition(' @ ')[2]}"
    return "from wherever you got it: nothing shows that an index has it"
