"""The installs that get a framework onto the GPU."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from symcheck.catalogue.history import numbers
from symcheck.context.gpu_case import GpuCase
from symcheck.frameworks import nvidia
from symcheck.frameworks.cuda import RELEASES, architectures_of
from symcheck.frameworks.gpu.base import GpuFramework
from symcheck.frameworks.gpu.drivers import newest_cuda
from symcheck.frameworks.gpu.installed_driver import driver_of
from symcheck.packages.add_ons import ADD_ONS
from symcheck.packages.dependencies import admits, specifier_in
from symcheck.packages.distributions import project_in
from symcheck.remedies.install import Installer, is_listed, reinstall_fix
from symcheck.remedies.remedy import changes_of, remedy
from symcheck.remedies.search_paths import variable_fix
from symcheck.remedies.supplying import supply_fix
from symcheck.report.types import Fix, any_of
from symcheck.targets.target import Target
from symcheck.wording import listing


def libraries_fix(case: GpuCase, names: Sequence[str]) -> Fix:
    """Return the one install that brings all the libraries that a framework lacks."""
    target, framework = case.target, case.framework
    listed = (pair for name in names for pair in target.installed.libraries_named(name))
    if lost := next((owner for owner, path in listed if not target.tree.exists(path)), None):
        return reinstall_fix(target, lost, f"install {lost.name} again, since it has lost a file")
    required = (name for name, severity in case.missing.items() if severity != "note")
    wheels = [*filter(None, (nvidia.wheel_for(name, framework.cuda[0]) for name in required))]
    wanted = framework.library_requirements() or [*dict.fromkeys(one.requirement for one in wheels)]
    is_by_conda = framework.distribution and framework.distribution.installer == "conda"
    if not wanted or is_by_conda or nvidia.is_jetson(target) or any(map(nvidia.is_tensorrt, names)):
        names = sorted(names, key=lambda name: not nvidia.is_tensorrt(name))
        if not case.failed:
            return Fix(f"install the {listing(names)} that {framework} is made for")
        return supply_fix(case.case_of(case.failed[0][0]), names)
    install = Installer.of(target).install(*wanted)
    summary = f"install the NVIDIA libraries that {framework} asks for"
    if framework.finds_wheels or not wheels:
        return remedy(case.platform, summary, install)
    folders = dict.fromkeys(f"{framework.site}/{wheel.folder}" for wheel in wheels)
    variable = changes_of(variable_fix(case.platform, list(folders)))
    fixes = [remedy(case.platform, f"{summary}, and put them on the path", install, *variable)]
    if framework.preloading:
        fixes.append(remedy(case.platform, f"{summary}, and {framework.preloading}", install))
    return any_of(*fixes)


def reaching_fix(case: GpuCase, paths: Sequence[str]) -> Fix:
    """Return the fixes for libraries that are on the machine, and off the search path."""
    framework, folders = case.framework, dict.fromkeys(map(posixpath.dirname, paths))
    by_variable = variable_fix(case.platform, list(folders))
    if all("/nvidia/" in path for path in paths):
        return (
            any_of(by_variable, Fix(framework.preloading)) if framework.preloading else by_variable
        )
    wanted = framework.library_requirements() if framework.finds_wheels else []
    install = Installer.of(case.target).install(*wanted)
    summary = f"install the NVIDIA libraries that {framework} asks for"
    return any_of(by_variable, *[remedy(case.platform, summary, install)] * bool(wanted))


def cuda_build_fix(target: Target, framework: GpuFramework) -> Fix:
    """Return the fix that puts the CUDA build of the same release in place of a CPU build."""
    summary, old = f"install the CUDA build of {framework.title}", framework.distribution
    wanted = framework.cuda_build(None)
    if nvidia.is_jetson(target):
        return Fix(f"{summary} that NVIDIA makes for your JetPack")
    if old and old.installer == "conda":
        installer = Installer.of(target, old)
        name = (
            "jaxlib" if old.name == "jax" else project_in(wanted or old.name).removesuffix("-gpu")
        )
        return remedy(target.platform, summary, installer.install(f"{name}[build=*cuda*]"))
    if wanted is None or target.system.processor.architecture != "x86_64":
        return Fix(f"{summary}, from an index that has one for this machine")
    majors = range(_newest_usable_cuda(target) + 1)
    builds = {major: one for major in majors if (one := framework.cuda_build(major))}
    release = framework.version.partition("+")[0]
    if builds and not any(admits(specifier_in(one), release) for one in builds.values()):
        wanted = builds[max(builds)]
        if old and old.name == project_in(wanted):
            return other_cuda_fix(target, framework, max(builds), "this driver and GPU can run")
    installer = Installer.of(target)
    install = installer.install(wanted)
    if old and old.name != project_in(wanted):  # the two write the same files
        install = install._replace(displaces=(old.name,))
        install = installer.replacing(target, old, install) or install
    return remedy(target.platform, summary, install._replace(moves=wanted))


def _newest_usable_cuda(target: Target) -> int:
    """Return the last major version of CUDA that the driver runs, and that has the GPUs."""
    driver = driver_of(target, None, is_on_variable=False).version
    wanted = {int(number) for gpu in target.gpus for number in re.findall(r"\d+", gpu)}
    fitting = (one[0] for one in RELEASES if wanted <= set(architectures_of(one)))
    newest = max(fitting, default=RELEASES[0][0])
    return min(newest, (driver and newest_cuda(numbers(driver))) or newest)


def other_cuda_fix(target: Target, framework: GpuFramework, cuda: int | None, why: str) -> Fix:
    """Return the fix that installs a build for that major CUDA or, with None, a later release."""
    summary, owner = f"install a build of {framework.title} that {why}", framework.distribution
    wanted = framework.cuda_build(cuda) if cuda else owner and owner.name
    if not (wanted and owner and is_listed(owner)) or owner.installer == "conda":
        project = cuda and framework.project_for(cuda)
        return Fix(f"{summary}: `{project}`, after uninstalling this one" if project else summary)
    if nvidia.is_jetson(target):
        return Fix(f"install the {framework.title} that NVIDIA makes for your JetPack")
    if cuda is None:  # with the extra that brings the later release's libraries
        extras = (one.partition("==")[0] for one in framework.library_requirements())
        wanted = next((one for one in extras if project_in(one) == owner.name), wanted)
    # Each of these requires one release of the framework.
    along = [name for name, one in ADD_ONS.items() if one.framework == framework.module]
    along = [name for name in along if (found := target.installed.get(name)) and is_listed(found)]
    installer = Installer.of(target)
    install = installer.install(wanted, *along, options=["--upgrade"])._replace(moves=wanted)
    fix = remedy(target.platform, summary, install)
    return replace(fix, summary=f"{fix.summary}; then check again")
