"""A wheel is checked as if installed. This turns the installed paths back into its members'."""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from symcheck.context.wheel_case import WheelCase
from symcheck.formats.kinds import Format
from symcheck.remedies.remedy import changes_of
from symcheck.report.examined import with_subject
from symcheck.report.types import Finding, Fix, Result, Subject, any_of, choices_of
from symcheck.simulation.changes import SetVariable
from symcheck.wording import shell_path

_ENDS_PATH = r"[\s:,;'\"`)]"  # in prose, unless it is part of a member's name


def _as_in_project(member: str) -> str:
    """Return a member's path in the project, without a `.data` folder that would need quotes."""
    parts = member.split("/")
    prefix = "/".join(parts[:2]) if parts[0].endswith(".data") else ""
    if prefix and shlex.quote(prefix) != prefix:
        parts = parts[2:]
    return posixpath.join(".", *parts)


class WheelPaths:
    def __init__(self, case: WheelCase) -> None:
        self._wheel, self._tree, self._site = case.wheel, case.target.tree, case.site
        self._processor = case.architecture
        self._members = {path: name for name, path in case.paths.items()}
        for path, name in list(self._members.items()):
            folder = posixpath.dirname(path)
            if folder.startswith(f"{case.site}/"):
                self._members.setdefault(folder, posixpath.dirname(name))
        # A search path may spell a member in a roundabout way, so whole paths are picked out.
        prefix = case.target.tree.real_path(case.target.prefix)
        names = {name for member in case.paths for name in member.split("/")}
        odd = sorted((name for name in names if re.search(_ENDS_PATH, name)), key=len)[::-1]
        part = "|".join([*(rf"(?<=/){re.escape(name)}" for name in odd), f"(?!{_ENDS_PATH})."])
        self._path = re.compile(rf"(?:{re.escape(case.site)}|{re.escape(prefix)})/(?>{part})+")

    def shown(self, result: Result) -> Result:
        member = self._members.get(result.path or "")
        if result.verified and (said := result.verified.loader_error):
            result = replace(
                result, verified=result.verified._replace(loader_error=self.in_prose(said))
            )
        if member:
            wheel = self._wheel.path
            subject = Subject(f"{wheel}/{member}", "member", wheel, member, self._processor)
            result = with_subject(result, subject)
        return replace(
            result,
            loader_error=result.loader_error and self.in_prose(result.loader_error),
            findings=tuple(map(self._rewritten_finding, result.findings)),
            trail=tuple(map(self.in_prose, result.trail)),
        )

    def in_prose(self, text: str) -> str:
        return self._rewritten(text, lambda member: f"{self._wheel.path}/{member}")

    def _rewritten(self, text: str, spelled: Callable[[str], str]) -> str:
        def replacement(found: re.Match[str]) -> str:
            path = posixpath.normpath(found[0])
            member = self._members.get(path)
            if not member and not self._tree.exists(path):  # a file that the fix is to make
                folder = self._members.get(posixpath.dirname(path))
                is_ours = folder is not None or posixpath.dirname(path) == self._site
                member = posixpath.join(folder or "", posixpath.basename(path)) if is_ours else None
            return spelled(member) if member else found[0]

        return self._path.sub(replacement, text)

    def _rewritten_finding(self, finding: Finding) -> Finding:
        return replace(
            finding,
            message=self.in_prose(finding.message),
            evidence=tuple(map(self.in_prose, finding.evidence)),
            fix=finding.fix and self._rewritten_fix(finding.fix),
            file=finding.file and self.in_prose(finding.file),
        )

    def _rewritten_fix(self, fix: Fix) -> Fix:
        first, *others = choices_of(fix)
        kept = (first, *filter(_helps_users, others))
        return any_of(*dict.fromkeys(map(self._for_maintainer, kept)))

    def _for_maintainer(self, fix: Fix) -> Fix:
        """Return one way out whose flags have the project's paths, and whose commands the wheel."""

        def each(words: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(self._rewritten(word, _as_in_project) for word in words)

        wheel, commands = shell_path(self._wheel.path), fix.commands
        if each(commands) != commands and fix.is_patch and self._wheel.tags.format is Format.ELF:
            repair = f"symcheck repair {wheel} --in-place"
            return Fix("patch the wheel as it is", commands=(repair,), is_patch=True)
        if each(commands) != commands:
            folder = f"unpacked/{self._wheel.info_folder.removesuffix('.dist-info')}"
            inside = (self._rewritten(line, partial(posixpath.join, folder)) for line in commands)
            place = shell_path(posixpath.dirname(self._wheel.path) or ".")
            pack = f"python -m wheel pack -d {place} {shlex.quote(folder)}"
            commands = (f"python -m wheel unpack -d unpacked {wheel}", *inside, pack)
        return replace(
            fix,
            summary=self.in_prose(fix.summary),
            link_flags=each(fix.link_flags),
            commands=commands,
            build_systems={name: each(lines) for name, lines in fix.build_systems.items()},
        )


def _helps_users(fix: Fix) -> bool:
    """Whether a fix helps the wheel's users. A variable that is set on this machine does not."""
    return not any(isinstance(change, SetVariable) and change.value for change in changes_of(fix))
