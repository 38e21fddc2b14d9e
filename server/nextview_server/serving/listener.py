"""The gRPC server's socket, transport options and TLS."""

import errno
import socket
import ssl
from pathlib import Path

import grpc

from nextview_models.errors import InvalidInput
from nextview_server.settings import MIB, Settings, split_address

_STREAMS_A_CONNECTION = 1024


def make_grpc_server(settings: Settings) -> grpc.aio.Server:
    # No maximum_concurrent_rpcs: it would turn health checks away too. The queues bound the work.
    return grpc.aio.server(
        options=[
            ("grpc.so_reuseport", 0),  # or a second server would silently take half of the connections
            ("grpc.max_receive_message_length", min(settings.max_message_mb * MIB, 2**31 - 1)),
            ("grpc.max_concurrent_streams", _STREAMS_A_CONNECTION),
            ("grpc.keepalive_time_ms", 60_000),
            ("grpc.keepalive_permit_without_calls", 1),
            ("grpc.http2.min_ping_interval_without_data_ms", 500),  # below the client's keepalive time
        ]
    )


def listen(server: grpc.aio.Server, settings: Settings) -> str:
    """Binds the port, and returns the address with the port that it got."""
    credentials = _credentials(settings)
    try:
        _check_free(*split_address("listen", settings.listen))
        if credentials is None:
            port = server.add_insecure_port(settings.listen)
        else:
            port = server.add_secure_port(settings.listen, credentials)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "the port is in use, or the host is not this machine"
        raise InvalidInput(f"--listen: cannot listen on {settings.listen}: {cause}") from None
    return f"{settings.listen.rpartition(':')[0]}:{port}"


def _check_free(host: str, port: int) -> None:
    """gRPC settles for any one address of a name, so two servers could share a port of `localhost`."""
    for family, *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        try:
            socket.create_server(address, family=family).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise OSError(error.errno, "the port is in use") from None


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    certificate, key, authority = settings.tls_certificate, settings.tls_key, settings.tls_client_ca
    if certificate is None or key is None:
        return None
    pair = Path(key).read_bytes(), Path(certificate).read_bytes()
    roots = Path(authority).read_bytes() if authority else None
    # gRPC reports a bad file only as a failure to bind.
    try:
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority).load_cert_chain(
            certificate, key, ""
        )
    except ssl.SSLError as error:
        raise InvalidInput(
            f"TLS: the files are not PEM, or the key is encrypted or not the certificate's: {error}"
        ) from None
    return grpc.ssl_server_credentials([pair], roots, require_client_auth=roots is not None)
