"""The command line. Each command is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NoReturn

from symcheck import __version__
from symcheck.cli.streams import guarded_streams
from symcheck.errors import InputError
from symcheck.formats.names import is_library_name
from symcheck.host.machine import require_linux
from symcheck.host.own_libraries import secure_zlib
from symcheck.host.paths import with_native_paths
from symcheck.wording import printable

COMMANDS = {
    "check": "check scripts, notebooks, shared objects, folders, wheels, or a package by its name",
    "run": "run a program, and diagnose the loads that really fail",
    "build": "run a build, check what it links, and correct its compiler calls",
    "explain": "diagnose a pasted error or log; `-` or no argument reads standard input",
    "env": "check everything that is installed, or the named packages",
    "gpu": "say whether each installed framework will use the GPU, and if not, why",
    "flags": "print the flags for building against tensorflow, torch, jax, numpy or python",
    "fix": "print a compiler command, corrected",
    "repair": "patch a file or a wheel, where that needs no compiler",
    "show": "say what a wheel or a file holds and needs",
    "which": "say who defines a symbol here, and which releases have it",
    "graph": "show what a file loads, and how each library is found",
    "causes": "list the causes, or explain one",
}
_BUILD_TOOLS = r"(.*/)?(python[0-9.]*|make|sh|bash)"
_FOR_LINUX = ("run", "build", "fix", "repair")
_SWITCHES = (
    "--in-place",
    "--strict",
    "--no-strict",
    "--require-verdict",
    "--no-require-verdict",
    "--verify",
    "--no-cache",
    "--verbose",
    "--quiet",
    "--text-only",
    "--in-build",
    "--fix",
)
_RARE_COLLECTIONS = 1_000_000  # allocations between two
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as the shell reports those signals


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def run_process() -> NoReturn:
    """Run `main` and exit, with the speed-ups that suit a process of our own."""
    gc.set_threshold(_RARE_COLLECTIONS)  # nearly all that a check builds stays in use
    status: int | None = None

    @atexit.register  # the first to be registered runs last, after every clean-up
    def leave_at_once() -> None:
        """Skip the interpreter's shutdown, which takes a tenth of a small check's time."""
        if status is not None:
            with suppress(OSError, AttributeError):  # it is None if it was closed
                sys.stdout.flush()
            os._exit(status)

    status = main()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    secure_zlib()
    with guarded_streams():
        return _status_of(list(sys.argv[1:] if argv is None else argv))


def _status_of(words: list[str]) -> int:
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except InputError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return _PIPE_CLOSED
    except Exception as error:
        if os.environ.get("SYMCHECK_TRACEBACK"):
            raise
        complain(f"the check could not be made: {error!r} (SYMCHECK_TRACEBACK=1 shows where)")
        return 2
    return status


def complain(message: str) -> None:
    with suppress(OSError):  # the status still tells
        print(f"symcheck: error: {printable(with_native_paths(message))}", file=sys.stderr)


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    if words[0] in ("-V", "--version"):
        print(f"symcheck {__version__}")
        return 0
    if words[0] == "--cmake-dir":
        print(os.path.join(os.path.dirname(os.path.dirname(__file__)), "integrations", "cmake"))
        return 0
    name = _take_command(words)
    if name in _FOR_LINUX:
        require_linux(f"`symcheck {name}`")
    command = import_module(f"{__name__}.{name}")
    # Even with no help to show, argparse lays out a usage text and imports shutil for its width.
    may_show_help = any(re.fullmatch(r"--help|-\w*h\w*", word) for word in words)
    parser = _Parser(
        prog=f"symcheck {name}",
        usage=None if may_show_help else "",
        description=COMMANDS[name],
        formatter_class=partial(argparse.HelpFormatter, width=None if may_show_help else 80),
        allow_abbrev=False,
    )
    command.configure(parser)
    # What follows `--` is never an option. For `fix` it is another program's command line.
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_intermixed_args(words[:split])
    arguments.rest = words[split + 1 :]
    status: int = command.run(arguments)
    return status


def _take_command(words: list[str]) -> str:
    """Remove the command's name from the words, and return it. The default is `check`."""
    position = 0
    while position < len(words) and words[position].startswith("-") and words[position] != "--":
        word = words[position]
        is_switch = word in _SWITCHES or word[1:2] != "-"
        position += 1 if "=" in word or is_switch else 2
    name = words[position] if words[position:] else ""
    is_command = name in COMMANDS and (name != "build" or _is_build(words[position + 1 :]))
    return words.pop(position) if is_command else "check"


def _is_build(rest: list[str]) -> bool:
    """Whether the words after `build` make it the command, and not the usual name of a folder."""
    program = rest[rest.index("--") + 1] if "--" in rest[:-1] else ""
    is_to_check = is_library_name(program) or program.endswith(".whl")
    has_forgotten_dashes = any(re.fullmatch(_BUILD_TOOLS, word) for word in rest[:1])
    is_its_option = rest[:1] in (["-h"], ["--help"], ["--fix"])
    return (bool(program) and not is_to_check) or has_forgotten_dashes or is_its_option


def _overview() -> str:
    commands = "\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: symcheck [check] TARGET... [OPTION...]\n"
        "       symcheck COMMAND [ARGUMENT...]\n\n"
        "Tells whether a compiled Python extension will load, why not, and what fixes it.\n\n"
        f"commands:\n{commands}\n\n"
        "`symcheck COMMAND --help` lists a command's options, such as --python and --format.\n"
        "`symcheck --cmake-dir` prints the folder of the CMake module.\n"
        "Exit status: 0 no error found, 1 an error found, 2 the check could not be made."
    )
