import pytest

from tests.wheels.building import MACHINE
from tests.wheels.conftest import scratch

__all__ = ["scratch"]


@pytest.fixture(autouse=True)
def _on_x86_64():
    if MACHINE != "x86_64":
        pytest.skip("the symbol versions here are x86-64's")
