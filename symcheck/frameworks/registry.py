"""Every framework. A new one is a file of its own, and a line here."""

from symcheck.frameworks.base import Framework
from symcheck.frameworks.pytorch import PyTorch
from symcheck.frameworks.tensorflow import TensorFlow

FRAMEWORKS: list[type[Framework]] = [
    TensorFlow,
    PyTorch,
]


def usual_framework() -> type[Framework]:
    """Return the framework to suspect by default: the first whose extensions are imported."""
    return next(kind for kind in FRAMEWORKS if kind.in_logs.extensions_are_modules)
