"""Servers around the echo planner, for what does not depend on the model."""

from contextlib import ExitStack

import grpc
import pytest
from tests.server.doubles import EchoPlanner

from nextview_client import Client
from nextview_client.v1.nextview_pb2_grpc import NextViewStub
from nextview_server.embedded import running_server


@pytest.fixture
def planner():
    return EchoPlanner()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(planner, stack):
    """Starts a server with the given settings, which lasts until the test ends."""

    def start(**settings):
        server = stack.enter_context(running_server(planner, **settings))
        stack.callback(planner.open.set)
        return server

    return start


@pytest.fixture
def connect(stack):
    return lambda server, **options: stack.enter_context(Client(server.address, **options))


@pytest.fixture
def echo(serve, connect):
    return connect(serve())


@pytest.fixture
def stub_for(stack):
    """The generated stub, as a client in another language has it."""
    return lambda server: NextViewStub(stack.enter_context(grpc.insecure_channel(server.address)))
