"""The commands that compile one input of a link again, or one that the link leaves out."""

import itertools
import posixpath
import shlex
from collections.abc import Iterable, Iterator, Sequence

from symcheck.evidence.builds.link_inputs import LinkInput
from symcheck.frameworks import cuda
from symcheck.frameworks.base import ABI_MACRO, abi_flag
from symcheck.frameworks.cuda import is_cuda_source
from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.remedies.compiler.compile_commands import Unit
from symcheck.remedies.compiler.rewrite import rewrite
from symcheck.remedies.compiler.spelling import spell
from symcheck.targets.target import Target
from symcheck.wording import shell_path


def recompile_commands(
    tree: FileTree, stale: LinkInput, link: CompilerCommand, units: Sequence[Unit], string_abi: int
) -> Iterator[str]:
    """Yield the commands that recompile a stale object: the build's own, or a made-up one."""
    path, found, source = stale
    in_archive = found.label != path
    output = posixpath.basename(found.label[len(path) + 1 : -1]) if in_archive else path
    unit = next((unit for unit in units if unit.writes(tree.absolute(output))), None)
    if unit:
        line = rewrite(unit.command, [abi_flag(string_abi)]).shell
        yield f"(cd {shell_path(unit.command.directory)} && {line})"
    elif source:
        is_cuda = found.is_cuda or is_cuda_source(source)
        start = "nvcc -c -x cu -Xcompiler -fPIC" if is_cuda else "g++ -c -fPIC"
        flags = shlex.join([*_shared_flags(link), abi_flag(string_abi)])
        yield f"{start} {flags} {shell_path(source)} -o {shell_path(output)}"
    if in_archive and (unit or source):
        yield f"ar r {shell_path(path)} {shell_path(output)}"


def _shared_flags(link: CompilerCommand) -> list[str]:
    """Return the link command's include folders, macros and standard."""
    return [
        f"-std={flag.value}" if flag.name == "-std" else f"{flag.name}{flag.value}"
        for flag in link.flags
        if flag.name in ("-I", "-D", "-std") and not (flag.value or "").startswith(ABI_MACRO)
    ]


def with_sources(
    target: Target, link: CompilerCommand, sources: Iterable[str], model: CompilerCommand
) -> tuple[list[CompilerCommand], list[str]]:
    """The compiles of sources that a link leaves out, and the flags that add them to it.

    Each takes its headers, macros and standard from `model`.
    """
    objects = [flag.path for flag in link.flags if flag.is_object]
    folder = posixpath.dirname(next(iter(objects), ""))
    flags = [*(f"-I{path}" for path in model.include_folders), *_settings(model)]
    compiles, added = [], []
    for source in sources:
        # A file of that name may be another build's, which pasting must not overwrite.
        stem = posixpath.join(folder, posixpath.basename(source))
        names = (_operand(f"{stem}{number or ''}.o") for number in itertools.count())
        free = (name for name in names if not disk.lexists(posixpath.join(link.directory, name)))
        output = next(name for name in free if name not in added)
        named = disk.relpath(source, link.directory or ".")
        start = [*_compiler_for(target, source, model), "-c", _operand(named), "-o", output]
        plain = parse_command(start, link.directory)
        compiles.append(parse_command(rewrite(plain, ["-fPIC", *flags]).argv, link.directory))
        added.append(output)
    if link.driver != "nvcc" and any(one.driver == "nvcc" for one in compiles):
        added += cuda.runtime_flags(target) or ["-lcudart"]
    return compiles, added


def _compiler_for(target: Target, source: str, model: CompilerCommand) -> list[str]:
    if is_cuda_source(source):
        gpus = (gpu.removeprefix("sm_") for gpu in target.gpus)
        architectures = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in gpus]
        # The frameworks' headers call constexpr functions of the host's from device code.
        return [cuda.compiler(target), "-x", "cu", "--expt-relaxed-constexpr", *architectures]
    compiler = "g++" if model.driver in ("nvcc", "gfortran") else model.compiler
    return [compiler, "-x", "c"] if source.endswith(".c") else [compiler]


def _operand(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path


def _settings(model: CompilerCommand) -> list[str]:
    chosen = (f for f in model.flags if f.name in ("-D", "-U", "-std") or f.name.startswith("-O"))
    return [word for flag in chosen for word in spell(flag, nvcc=False)]
