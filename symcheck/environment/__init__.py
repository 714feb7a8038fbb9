"""Facts about the target: its interpreter, C library, installed distributions and file tree."""

from symcheck.environment.distributions import Distribution
from symcheck.environment.interpreter import Interpreter
from symcheck.environment.system import System
from symcheck.environment.target import Environment, discover
from symcheck.environment.tree import FileTree

__all__ = ["Distribution", "Environment", "FileTree", "Interpreter", "System", "discover"]
