"""Recognises the compiles by which a build learns about the machine.

A probe is meant to fail now and then, and to correct one would change what gets built.
"""

import os
import re
from contextlib import suppress

from symcheck.remedies.compiler.command import CompilerCommand

# Where CMake, Meson, autoconf and SCons keep theirs.
_KNOWN = re.compile(
    r"/CMakeFiles/(CMakeTmp|CMakeScratch|\d+\.\d+[^/]*(?<!\.dir)|_CMakeLTOTest\w*-\w+|Check\w+)/"
    r"|/ShowIncludes/|/cmTC_\w+|/meson-private/|/conftest\d*(\.\w+)?$|/\.sconf_temp/"
)
# A setup.py or a script writes a few lines to a file with some such name.
_IMPROVISED = re.compile(
    r"(?i)/tmp\w{6,}(/[^/]+|\.\w+)$|(?<![a-z])(test|check|probe|flag|has_|try)[^/]*$"
)
_MAX_IMPROVISED = 2048
_NOT_BUILDING = ("-E", "-M", "-MM", "-fsyntax-only", "-###", "--dryrun", "-dryrun", "--version")


def is_probe(command: CompilerCommand, started: float) -> bool:
    """Whether the call is a configure-style test. `started` is when the build began."""
    paths = [os.path.normpath(path) for path in (*command.sources, *command.products)]
    if not (command.sources or command.objects or command.is_shared) or not command.products:
        return True
    if any(
        flag.name in _NOT_BUILDING or flag.path == "-"
        for flag in command.flags
        if not flag.passed_to
    ):
        return True
    if any(path.startswith("/dev/") or is_in_probe_folder(path) for path in paths):
        return True
    return bool(command.sources) and all(
        _is_throwaway_test_source(path, started) for path in command.sources
    )


def is_in_probe_folder(path: str) -> bool:
    return bool(_KNOWN.search(path))


def _is_throwaway_test_source(source: str, started: float) -> bool:
    with suppress(OSError):
        status = os.stat(source)
        is_new = status.st_mtime >= started and status.st_size < _MAX_IMPROVISED
        return is_new and bool(_IMPROVISED.search(source))
    return False
