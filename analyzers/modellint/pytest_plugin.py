"""`pytest --modellint`. pytest loads this in every run where modellint is installed, so it only adds the option."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("modellint").addoption(
        "--modellint", action="store_true", help="Add a test that runs each declared deployment through its tools."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("modellint"):
        config.pluginmanager.import_plugin("modellint.testing.deployments")
