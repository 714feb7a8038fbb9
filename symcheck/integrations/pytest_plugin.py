"""`pytest --symcheck=PATH`. Every pytest run imports this file, so it only declares the option."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("symcheck").addoption(
        "--symcheck",
        metavar="PATH",
        action="append",
        default=[],
        help="add a test for each extension in a file, folder, wheel or package; repeatable",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("symcheck"):
        config.addinivalue_line("markers", "symcheck: checks that a compiled extension will load")
        config.pluginmanager.import_plugin(f"{__package__}._pytest_items")
