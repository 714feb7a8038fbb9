"""Sets up the target for a run, and releases it afterwards."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from symcheck.checks.options import Options
from symcheck.context.session import Session
from symcheck.diagnosis.registry import require_code
from symcheck.errors import InputError
from symcheck.formats.reader import Reader
from symcheck.host import disk
from symcheck.host.machine import this_machine
from symcheck.host.substituting import SubstitutingTree
from symcheck.targets.discovery import discover
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.host.cache import PartialCache


@contextmanager
def open_session(
    options: Options, subjects: Sequence[str] = (), cache: "PartialCache | None" = None
) -> Iterator[Session]:
    """Yield a session for the options' target. In a sysroot, the subjects are made visible."""
    validate(options)
    extra = variables_of(options)
    with closing(Reader(always_lief=options.reader == "lief")) as reader, ExitStack() as stack:
        if options.sysroot is None:
            target = discover(options.python, reader, variables=options.variables, extra=extra)
        else:
            target = _in_sysroot(options.sysroot, options, reader, subjects, stack)
        if options.substitute:
            target = replace(target, tree=SubstitutingTree(*options.substitute))
        if options.wants_stand_in:
            from symcheck.targets.stand_in import requested_stand_in

            target = requested_stand_in(target, options.platform, options.python_version, extra)
        if options.driver is not None:
            target = replace(target, named_driver=options.driver.strip())
        if options.gpus is not None:
            target = replace(target, named_gpus=options.gpus)
        yield Session(target, cache)


def _in_sysroot(
    path: str, options: Options, reader: Reader, subjects: Sequence[str], stack: ExitStack
) -> Target:
    from symcheck.host.layered_files import LayeredTree, Root
    from symcheck.targets.sysroot import discover_in, with_neighbours

    root: str | Root = path
    settings = None
    if not disk.exists(path):
        raise InputError(f"no such folder or image: {path}")
    if is_image(path):
        from symcheck.host.images.reading import open_image
        from symcheck.host.scratch import scratch_folder

        scratch = stack.enter_context(scratch_folder())
        root, settings = open_image(path, scratch, this_machine().architecture)
        own = LayeredTree(root, cwd=settings.working_directory or "/")
        # A subject that the image has is the image's copy, whatever lies here under that name.
        subjects = [one for one in subjects if one.endswith(".whl") or not own.exists(one)]
    visible = [path for subject in subjects for path in with_neighbours(reader, subject)]
    return discover_in(root, options.python, reader, visible, settings, variables_of(options))


def is_image(sysroot: str) -> bool:
    return not disk.isdir(sysroot) or disk.exists(f"{sysroot}/oci-layout")


def as_target_sees(target: Target, path: str, options: Options) -> str:
    """A path into a sysroot, as that machine's own programs would spell it."""
    if options.sysroot is None:
        return path
    from symcheck.targets.sysroot import path_in

    if is_image(options.sysroot) and not target.tree.exists(path):
        # Relative paths start in the image, so a file of this machine goes by its full path.
        inside = posixpath.join("/", path)
        places = (inside, disk.abspath(path))
        return next(filter(target.tree.exists, places), path_in(options.sysroot, path))
    return path if path.endswith(".whl") else path_in(options.sysroot, path)


def variables_of(options: Options) -> dict[str, str]:
    """Return the variables of `--env`. Raises InputError for one that is not `NAME=VALUE`."""
    if bad := next(
        (one for one in options.env if not re.fullmatch(r"[^=\s\0]+=[^\0]*", one)), None
    ):
        raise InputError(f"give --env as NAME=VALUE, not as {bad.partition('=')[0]!r}")
    return {name: value for name, _, value in (one.partition("=") for one in options.env)}


def refuse_to_verify(options: Options, subject: str) -> None:
    if options.verify:
        raise InputError(f"--verify runs code, and {subject} is never run")


def validate(options: Options) -> None:
    if options.reader not in ("auto", "lief"):
        raise InputError(f"the reader is `auto` or `lief`, not {options.reader!r}")
    if options.verify and options.sysroot:
        raise InputError("--verify runs the interpreter, and nothing in a sysroot is ever run")
    if options.wants_stand_in and (options.verify or options.sysroot):
        other = "--verify" if options.verify else "--sysroot"
        raise InputError(f"{other} needs a real machine, so not --platform or --python-version")
    if options.fetch and options.sysroot:
        raise InputError("--fetch is for this machine or for --platform, so not for --sysroot")
    if options.fetch and options.fetch.megabytes < 1:
        raise InputError(f"the limit on downloads is at least 1 MB, not {options.fetch.megabytes}")
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"the number of jobs is at least 1, not {options.jobs}")
    if options.gpus:
        from symcheck.formats.fatbin import Architecture

        for gpu in options.gpus:
            Architecture.parse(gpu)
    if options.driver is not None:
        from symcheck.frameworks.gpu.drivers import parse_driver

        parse_driver(options.driver)
    for code in options.ignore:
        require_code(code)
