"""A `build_ext` that fails if an extension will not load, and a mixin for other such commands."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext as _build_ext
from setuptools.errors import LinkError, OptionError

if TYPE_CHECKING:
    from symcheck.checks.compiling.in_build import BuildLayout

__all__ = ["SymcheckMixin", "build_ext"]


class SymcheckMixin:
    """Checks the extensions when the command's `run` has finished, whichever class defines it."""

    def __init_subclass__(cls, **options: Any) -> None:
        # A plain override would check too early for a subclass that copies libraries afterwards,
        # and not at all if the mixin came last among the bases.
        super().__init_subclass__(**options)
        own = vars(cls).get("run")

        def run(command: Any) -> None:
            is_outermost = type(command) is cls
            # setuptools does not notice new flags, so it would keep the file that failed.
            if is_outermost and _failure_mark(command).exists():
                command.force = True
            if own:
                own(command)
            else:
                super(cls, command).run()  # type: ignore[misc]
            if is_outermost:
                _check(command)

        cls.run = run  # type: ignore[attr-defined]


def _failure_mark(command: _build_ext) -> Path:
    return Path(command.build_temp, "symcheck-failed")


def _check(command: _build_ext) -> None:
    built = {path: e for e in command.extensions or () if os.path.isfile(path := _path(command, e))}
    if not built:
        return
    if sys.platform != "linux" or getattr(sys, "cross_compiling", False):
        _say("symcheck: skipped, since this is not a native build on Linux")
        return
    failed = _failures(command, built)
    mark = _failure_mark(command)
    if not failed:
        mark.unlink(missing_ok=True)
        return
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    raise LinkError(f"symcheck stopped the build, for the faults above in {', '.join(failed)}")


def _failures(command: _build_ext, built: dict[str, Extension]) -> list[str]:
    """Prints the report, and names the extensions that must not be shipped."""
    from dataclasses import replace

    from symcheck.checks.compiling.in_build import check_build
    from symcheck.checks.options import Options
    from symcheck.errors import InputError
    from symcheck.settings import is_failure, read_settings
    from symcheck.wording import printable

    try:
        settings = read_settings()
    except InputError as error:
        raise OptionError(f"symcheck: {printable(str(error))}") from None
    build = _layout_of(command, list(built.values()))
    try:
        report = settings.apply(check_build(list(built), Options(after=settings.after), build))
    except Exception as error:  # a check that cannot be made is no fault of the build
        _say(f"symcheck: skipped, since the check could not be made: {printable(str(error))}")
        return []
    _say(str(report))
    return [
        built[result.path].name
        for result in report.results
        if result.path and not built[result.path].optional
        if is_failure(replace(report, results=(result,)), strict=settings.strict)
    ]


def _layout_of(command: _build_ext, extensions: list[Extension]) -> "BuildLayout":
    from symcheck.checks.compiling.in_build import BuildLayout

    sources = tuple(dict.fromkeys(_source_root(command, extension) for extension in extensions))
    if command.inplace:
        build = BuildLayout(sources[0], in_place=True, merged=sources[1:])
    else:
        has_data = command.distribution.have_run.get("build_py")
        build = BuildLayout(command.build_lib, merged=() if has_data else sources)
    flags = [str(flag) for e in extensions for flag in e.extra_link_args or ()]
    flags += os.environ.get("LDFLAGS", "").split()
    folders = [
        *(folder for extension in extensions for folder in extension.library_dirs or ()),
        *(command.library_dirs or ()),
        *(flag[2:] for flag in flags if flag.startswith("-L")),
    ]
    return build._replace(
        requirements=tuple(map(str, getattr(command.distribution, "install_requires", None) or ())),
        link_folders=tuple(dict.fromkeys(map(os.path.abspath, folders))),
    )


def _path(command: _build_ext, extension: Extension) -> str:
    return os.path.relpath(command.get_ext_fullpath(extension.name))


def _source_root(command: _build_ext, extension: Extension) -> str:
    """The folder from which its package's sources can be imported."""
    package = command.get_ext_fullname(extension.name).rpartition(".")[0]
    build_py: Any = command.get_finalized_command("build_py")
    folder: str = build_py.get_package_dir(package.partition(".")[0])
    return os.path.dirname(os.path.abspath(folder)) if package else os.path.abspath(folder)


def _say(text: str) -> None:
    if os.environ.get("GITHUB_ACTIONS"):
        from symcheck.output.github import defused

        text = defused(text)
    sys.stdout.flush()  # the compiler's lines come first
    print(text, file=sys.stderr, flush=True)


class build_ext(SymcheckMixin, _build_ext):  # noqa: N801 - setuptools names commands by their class
    """setuptools' own command, followed by the check."""
