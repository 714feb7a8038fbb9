import pytest


@pytest.fixture
def env(shop):
    return shop.environment()
