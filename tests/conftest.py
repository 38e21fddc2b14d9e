"""One real server for the whole run, and a fresh client for each test."""

import pytest

from nextview_client import Client
from nextview_server.embedded import local_server


@pytest.fixture(scope="session")
def address():
    with local_server() as address:
        yield address


@pytest.fixture
def client(address):
    with Client(address) as client:
        yield client
