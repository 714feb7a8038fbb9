"""What one distribution's metadata asks of another."""

import re
from typing import TYPE_CHECKING

from symcheck.packages.distributions import Distribution, canonical_name
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from packaging.requirements import Requirement


def requirements_on(target: Target, distribution: Distribution, names: str) -> "list[Requirement]":
    """Those that apply to the target, on distributions whose names match the pattern."""
    lines = [
        line
        for line in distribution.requirements
        if re.fullmatch(names, canonical_name(re.split(r"[^\w.-]", line)[0]))
    ]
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


def unmet_requirement(
    target: Target, distribution: Distribution | None, names: str, version: str
) -> "Requirement | None":
    """The distribution's requirement that the installed version breaks."""
    asked = requirements_on(target, distribution, names) if distribution and version else []
    try:
        return next((r for r in asked if not r.specifier.contains(version, prereleases=True)), None)
    except ValueError:
        return None
