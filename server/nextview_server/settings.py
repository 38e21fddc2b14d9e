"""A server's settings. Each field is a flag of `nextview serve` and a NEXTVIEW_* variable."""

import enum
import ipaddress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated

from nextview_models.errors import InvalidInput

MIB = 1 << 20


class LogLevel(str, enum.Enum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Settings:
    listen: Annotated[str, "HOST:PORT for gRPC. Port 0 takes a free one."] = "127.0.0.1:50051"
    metrics: Annotated[str | None, "HOST:PORT for Prometheus metrics. Off unless given."] = None
    device: Annotated[str, "auto, cpu, cuda or cuda:N."] = "auto"
    checkpoint: Annotated[
        Path | None, "A .safetensors file in place of the packaged one. SIGHUP reloads it."
    ] = None

    token: Annotated[str | None, "The bearer token that every call must carry."] = field(
        default=None, repr=False
    )
    token_file: Annotated[Path | None, "A file that holds the token, which keeps it out of `ps`."] = None
    tls_certificate: Annotated[Path | None, "The server's PEM certificate chain."] = None
    tls_key: Annotated[Path | None, "Its PEM private key."] = None
    tls_client_ca: Annotated[
        Path | None, "Accept only clients with a certificate from this PEM authority."
    ] = None
    allow_unauthenticated: Annotated[
        bool, "Listen beyond loopback with no token and no client certificates."
    ] = False

    max_candidates: Annotated[int, "Rows in one table."] = 100_000
    max_observations: Annotated[int, "Observations in one scene or call. A scene thins itself past this."] = (
        1024
    )
    max_scenes: Annotated[int, "Open scenes and keyframe sets. One connection may open half."] = 1024
    max_message_mb: Annotated[int, "MiB in one message."] = 128
    scene_budget_mb: Annotated[float, "MiB of thinned depth in one scene, past which it thins itself."] = (
        18.75
    )
    memory_mb: Annotated[
        int, "MiB for all scenes and keyframe sets; as much again for calls in progress."
    ] = 4096
    cache_mb: Annotated[int, "MiB of device memory for the maps of targets."] = 384
    idle_expiry_s: Annotated[float, "Seconds after which an unused scene or keyframe set is freed."] = 1800.0

    threads: Annotated[int, "CPU threads for the network. More than 1 pays only on idle cores."] = 1
    max_batch: Annotated[int, "Calls in one forward pass. 1 turns batching off."] = 32
    max_batch_candidates: Annotated[int, "Rows in one forward pass. A longer table goes alone."] = 8192
    max_queue: Annotated[int, "Calls waiting to be scored."] = 256
    drain_s: Annotated[float, "Seconds that calls in progress get to finish after SIGTERM."] = 20.0

    log_level: Annotated[LogLevel, "The least that is logged. debug adds each refused call."] = LogLevel.INFO
    log_json: Annotated[bool, "Log one JSON object a line."] = False

    def __post_init__(self) -> None:
        for name in (setting.name for setting in fields(self)):
            if type(value := getattr(self, name)) in (int, float) and not value > 0:
                raise InvalidInput(f"{_flag(name)}: {value} is not positive")
        if self.metrics:
            split_address("metrics", self.metrics)
        if self.token and self.token_file:
            raise InvalidInput("give --token or --token-file, not both")
        if bool(self.tls_certificate) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_key):
            raise InvalidInput("TLS needs both --tls-certificate and --tls-key")
        guarded = self.token or self.token_file or self.tls_client_ca or self.allow_unauthenticated
        if not self.on_loopback and not guarded:
            raise InvalidInput(
                f"--listen: {self.listen} is open to other machines. Set a token (NEXTVIEW_TOKEN) or "
                "--tls-client-ca, or pass --allow-unauthenticated"
            )

    @property
    def on_loopback(self) -> bool:
        host, _ = split_address("listen", self.listen)
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host.lower() == "localhost"

    def read_token(self) -> str | None:
        if not (self.token or self.token_file):
            return None
        token = (self.token or Path(self.token_file or "").read_text("utf-8-sig", "replace")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InvalidInput("the token must be one line of printable ASCII, and not empty")
        return token


def split_address(name: str, address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 1 << 16):
        raise InvalidInput(f"{_flag(name)}: expected HOST:PORT, such as 127.0.0.1:50051, got {address!r}")
    return host.strip("[]"), int(port)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
