"""Requirements of installed distributions that the environment does not meet."""

from collections.abc import Collection, Iterable, Iterator

from symcheck.diagnosis.engine import findings_from
from symcheck.evidence.packages.requirements import unmet_requirements
from symcheck.judging.verdicts import judge
from symcheck.packages.distributions import Distribution, project_in
from symcheck.remedies.remedy import installs_of
from symcheck.report.examined import Coverage, Examined
from symcheck.report.types import Finding, Result, Subject
from symcheck.targets.target import Target


def requirement_findings(
    target: Target, user: Distribution, assumed: Collection[str] = ()
) -> list[Finding]:
    """Return a warning for each requirement that is missing, or is of an excluded version.

    The `assumed` projects are not missing.
    """
    findings = []
    for unmet in unmet_requirements(target, user):
        if not unmet.installed and project_in(unmet.requirement.name) in assumed:
            continue
        from symcheck.causes import dependency_version, module_not_found

        rules = (module_not_found.inspect_requirement, dependency_version.inspect_requirement)
        findings += findings_from(rules, target, unmet)
    return findings


def requirement_results(
    target: Target,
    users: Iterable[Distribution],
    checked: Iterable[Result],
    assumed: Collection[str] = (),
) -> Iterator[Result]:
    """Yield a result for each distribution with an unmet requirement that no fix yet installs."""
    planned = {name for result in checked for f in result.findings for name in _installed_by(f)}
    for user in users:
        found = requirement_findings(target, user, assumed)
        if findings := [f for f in found if planned.isdisjoint(_installed_by(f))]:
            coverage = Coverage(False, "its requirements are not met")
            subject = Subject(user.record, "distribution")
            yield judge(Examined(subject, tuple(findings), coverage=coverage))


def _installed_by(finding: Finding) -> list[str]:
    if finding.fix is None or finding.severity == "note":
        return []
    installs = (one for one in installs_of(finding.fix) if not one.restores)
    return [project_in(name) for install in installs for name in install.requirements]
