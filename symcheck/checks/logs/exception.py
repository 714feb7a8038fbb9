"""`explain` for an exception of this very process, whose loaded libraries are known."""

import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePath

from symcheck.checks.logs.explain import explain_log
from symcheck.checks.options import Options
from symcheck.checks.programs.following import follow
from symcheck.checks.programs.script import program_result
from symcheck.checks.sessions import open_session
from symcheck.context.session import Session
from symcheck.diagnosis.engine import with_plan
from symcheck.diagnosis.modules import diagnose_missing
from symcheck.formats.names import is_library_name
from symcheck.host.own_libraries import can_see_own_process
from symcheck.judging.verdicts import judge, with_error
from symcheck.programs.steps import FindModule, LookUp, OpenLibrary, Program
from symcheck.report.examined import Examined, LoadError
from symcheck.report.report import Report
from symcheck.report.types import Result, Subject, has_error
from symcheck.targets.target import Target

_SAMPLES, _MAX_CHAIN = 10, 20
_NO_NAME = r"cannot import name '(\w+)'"
_BLAMED = r"(/[^\s:]+\.so[\w.]*): "


def explain_exception(error: BaseException, options: Options, *, text_only: bool) -> Report:
    """Diagnose an exception among this process's libraries, or else from its traceback's text."""
    if not text_only and options.python is None and can_see_own_process():
        from symcheck.host import live

        with open_session(options._replace(variables=live.first_variables())) as session:
            # A fallback that is not installed is not what matters beside a failed load.
            for is_missing in (False, True):
                alike = (
                    e for e in _chain(error) if isinstance(e, ModuleNotFoundError) is is_missing
                )
                found = filter(
                    None, (_diagnose_in_this_process(session, one, options) for one in alike)
                )
                if results := tuple({result.path: result for result in found}.values()):
                    return Report(session.target.summary(), with_plan(session.target, results))
    return explain_log("".join(traceback.format_exception(error)), options, text_only=text_only)


def _chain(error: BaseException) -> list[BaseException]:
    """Return the exceptions that led to this one, even hidden ones, and then itself."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and len(chain) < _MAX_CHAIN:
        chain.append(earlier)
    return chain[::-1]


def _diagnose_in_this_process(
    session: Session, error: BaseException, options: Options
) -> Result | None:
    steps = _failed_steps(session.target, error)
    if not steps:
        step = _missing_module(session.target, error)
        findings = diagnose_missing(session, step) if step else ()
        return step and judge(Examined(Subject(step.name), findings, LoadError(str(error))))
    name = steps[0].name if isinstance(steps[0], OpenLibrary) else ""
    earlier = (step for step in _loaded_libraries_as_steps(session.target) if step.name != name)
    followed = follow(session, Program(recorded=(*earlier, *steps), ended_by=(name,)), None)
    loads = [one for one in followed.loads if one.event.step in steps]
    result = program_result(session, name, followed._replace(loads=loads), loads, options)
    if not has_error(result.findings):
        return None
    return replace(with_error(result, LoadError(str(error))), remark="in this process")


def _failed_steps(target: Target, error: BaseException) -> tuple[OpenLibrary | LookUp, ...]:
    if (
        isinstance(error, ImportError)
        and isinstance(error.path, str)
        and is_library_name(error.path)
    ):
        if re.match(_NO_NAME, str(error)):
            return ()
        flags = sys.getdlopenflags()
        return (OpenLibrary.with_mode(error.path, flags, module=target.module_at(error.path)),)
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if frames and frames[-1].f_globals.get("__name__") == "ctypes":
        names = frames[-1].f_locals
        name, function = vars(names.get("self", error)).get("_name"), names.get("name_or_ordinal")
        name = names.get("name", name) if function is None else name
        if isinstance(name, str | PurePath) and isinstance(error, OSError | AttributeError):
            step = OpenLibrary.with_mode(str(name), names.get("mode") or 0, caller="_ctypes")
            return (step, LookUp(step, function)) if isinstance(function, str) else (step,)
    blamed = re.match(_BLAMED, str(error))
    return (OpenLibrary(blamed[1]),) if blamed and target.tree.is_file(blamed[1]) else ()


def _missing_module(target: Target, error: BaseException) -> FindModule | None:
    if not isinstance(error, ImportError) or not isinstance(error.name, str):
        return None
    taken = re.match(_NO_NAME, str(error))
    if not taken and not isinstance(error, ModuleNotFoundError):
        return None
    name = f"{error.name}.{taken[1]}" if taken else error.name
    path = tuple(target.tree.absolute(entry) for entry in sys.path if isinstance(entry, str))
    finder, package = target.module_finder(path), name.rpartition(".")[0]
    parent = finder.place_of(package, path)
    folders = parent.folders if parent else () if package else path
    is_compiled = (
        not taken
        or (folders and taken[1].startswith("_"))
        or finder.other_builds(taken[1], folders)
    )
    is_missing = is_compiled or finder.hidden_copy(name, path)
    return FindModule(name, folders, path) if is_missing and not finder.find(name) else None


def _loaded_libraries_as_steps(target: Target) -> Iterator[OpenLibrary]:
    from symcheck.host import live

    for path in live.loaded_libraries():
        if image := target.library(path):
            samples = islice(
                filter(image.exports.defines, image.exports.names_containing("_")), _SAMPLES
            )
            yield OpenLibrary(path, any(live.is_global(path, name) for name in samples), lazy=True)
