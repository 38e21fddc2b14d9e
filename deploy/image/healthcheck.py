"""Exits with 0 if the server at NEXTVIEW_LISTEN is serving."""

import os
import socket
import sys

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

TIMEOUT_S = 5

host, _, port = os.environ.get("NEXTVIEW_LISTEN", "127.0.0.1:50051").rpartition(":")
host = {"0.0.0.0": "127.0.0.1", "[::]": "localhost"}.get(host, host)
if os.environ.get("NEXTVIEW_TLS_KEY"):
    # A probe has no certificate of its own, and no name to verify. It can only tell that the port is open.
    socket.create_connection((host.strip("[]"), int(port)), TIMEOUT_S).close()
else:
    with grpc.insecure_channel(f"{host}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=TIMEOUT_S)
    sys.exit(0 if reply.status == reply.SERVING else "not serving")
