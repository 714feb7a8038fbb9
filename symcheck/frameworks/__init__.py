"""What each framework's import loads, its version, and the flags to build against it."""

from symcheck.frameworks.base import Framework
from symcheck.frameworks.pytorch import PyTorch
from symcheck.frameworks.tensorflow import TensorFlow

FRAMEWORKS: tuple[type[Framework], ...] = (TensorFlow, PyTorch)

__all__ = ["FRAMEWORKS", "Framework"]
