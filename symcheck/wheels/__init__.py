"""A wheel becomes a file tree, and the promises of its tags and metadata."""

from symcheck.wheels.scratch import scratch_folder
from symcheck.wheels.tree import with_wheels
from symcheck.wheels.wheel import Wheel

__all__ = ["Wheel", "scratch_folder", "with_wheels"]
