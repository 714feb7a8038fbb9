"""The flags for a plain CPython extension."""

from symcheck.environment import Environment
from symcheck.report import Flags


def python_flags(environment: Environment) -> Flags:
    """An extension links nothing: the interpreter supplies the C API."""
    interpreter = environment.interpreter
    include = f"{interpreter.base_prefix}/include/python{interpreter.series}"
    with_flags = include + interpreter.abi_flags
    return Flags([f"-I{with_flags if environment.tree.is_dir(with_flags) else include}"], [])
