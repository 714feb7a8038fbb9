"""The flags for a plain CPython extension."""

from symcheck.report.types import Flags
from symcheck.targets.target import Target


def python_flags(target: Target) -> Flags:
    """Return an extension's flags. It links nothing: the interpreter supplies the C API."""
    interpreter = target.interpreter
    include = f"{interpreter.base_prefix}/include/python{interpreter.series}"
    with_flags = include + interpreter.abi_flags
    return Flags([f"-I{with_flags if target.tree.is_dir(with_flags) else include}"], [])
