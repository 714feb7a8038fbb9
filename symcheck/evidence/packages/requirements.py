"""What one distribution's metadata asks of another."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.packages.distributions import Distribution, project_in
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from packaging.requirements import Requirement


def requirements_on(target: Target, distribution: Distribution, names: str) -> "list[Requirement]":
    """Return the requirements that apply to the target and whose names match a pattern."""
    lines = [line for line in distribution.requirements if re.fullmatch(names, project_in(line))]
    if not lines:
        return []
    from packaging.requirements import Requirement

    markers = {**target.markers, "extra": ""}
    found = []
    for line in lines:
        try:
            requirement = Requirement(line)
            if requirement.marker is None or requirement.marker.evaluate(markers):
                found.append(requirement)
        except ValueError:  # metadata that no installer would read either
            continue
    return found


def dependents_of(target: Target, name: str) -> "Iterator[tuple[Distribution, Requirement]]":
    """Yield each other installed distribution that requires the project, with its requirement."""
    for user in target.installed.all:
        if user.name != name:
            yield from ((user, one) for one in requirements_on(target, user, re.escape(name)))


def unmet_requirement(
    target: Target, distribution: Distribution | None, names: str, version: str
) -> "Requirement | None":
    """The distribution's requirement that the installed version breaks."""
    asked = requirements_on(target, distribution, names) if distribution and version else []
    try:
        return next((r for r in asked if not r.specifier.contains(version, prereleases=True)), None)
    except ValueError:
        return None
