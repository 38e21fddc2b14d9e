"""Ways to watch a running server, and to break its connections."""

import socket
import threading
import time
from contextlib import suppress

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc


def wait_until(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def is_healthy(address):
    with grpc.insecure_channel(address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
    return reply.status == health_pb2.HealthCheckResponse.SERVING


def metric(server, sample, **labels):
    """The sum of the samples of that name that have these labels."""
    samples = (s for family in server.metrics.registry.collect() for s in family.samples if s.name == sample)
    return sum(s.value for s in samples if labels.items() <= s.labels.items())


class Relay:
    """A loopback link to a server. While `deaf`, requests arrive and replies are lost."""

    def __init__(self, address):
        self._server, self._sockets, self.deaf = ("127.0.0.1", int(address.rpartition(":")[2])), [], False
        self._silent, self.bytes_a_second = set(), None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drops the connections. New ones work."""
        dropped, self._sockets = self._sockets, []
        for end in dropped:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
        self.deaf = False

    def go_silent(self):
        """The connections stay open and carry nothing, as after a Wi-Fi roam. New ones work."""
        self._silent.update(self._sockets)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._server)
                self._sockets += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, replies):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self.bytes_a_second:
                    time.sleep(len(data) / self.bytes_a_second)
                if not (replies and self.deaf) and source not in self._silent:
                    sink.sendall(data)
