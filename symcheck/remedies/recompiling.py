"""The commands that compile one input of a link again."""

import os
import shlex
from collections.abc import Iterator, Sequence

from symcheck.evidence.link_inputs import LinkInput
from symcheck.frameworks.base import ABI_MACRO, abi_flag
from symcheck.host.files import FileTree
from symcheck.remedies.compiler.command import CompilerCommand
from symcheck.remedies.compiler.compile_commands import Unit
from symcheck.remedies.compiler.rewrite import rewrite
from symcheck.wording import shell_path


def recompile_commands(
    tree: FileTree, stale: LinkInput, link: CompilerCommand, units: Sequence[Unit], string_abi: int
) -> Iterator[str]:
    """The build's own command for it if one of the units is that, else one made from the link's."""
    path, found, source = stale
    in_archive = found.label != path
    output = os.path.basename(found.label[len(path) + 1 : -1]) if in_archive else path
    unit = next((unit for unit in units if unit.output == tree.absolute(output)), None)
    if unit:
        line = rewrite(unit.command, [abi_flag(string_abi)]).shell
        yield f"(cd {shell_path(unit.command.directory)} && {line})"
    elif source:
        is_cuda = found.is_cuda or source.endswith(".cu")
        start = "nvcc -c -x cu -Xcompiler -fPIC" if is_cuda else "g++ -c -fPIC"
        flags = shlex.join([*_shared_flags(link), abi_flag(string_abi)])
        yield f"{start} {flags} {shell_path(source)} -o {shell_path(output)}"
    if in_archive and (unit or source):
        yield f"ar r {shell_path(path)} {shell_path(output)}"


def _shared_flags(link: CompilerCommand) -> list[str]:
    """Its headers, macros and standard."""
    return [
        f"-std={flag.value}" if flag.name == "-std" else f"{flag.name}{flag.value}"
        for flag in link.flags
        if flag.name in ("-I", "-D", "-std") and not (flag.value or "").startswith(ABI_MACRO)
    ]
