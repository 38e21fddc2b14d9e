"""A saved scene, format 1: a signature, the format's number, a SHA-256 of the rest, and a SavedScene."""

import hashlib
import os
import struct
from pathlib import Path

from google.protobuf.message import DecodeError

from nextview_client.errors import InvalidRequest
from nextview_client.files import write_whole
from nextview_client.v1 import planning_pb2 as pb

FORMAT = 1
_SIGNATURE = b"nextview scene\r\n"
_HEADER = struct.Struct(f"<{len(_SIGNATURE)}sIQ32s")  # the signature, the format, the body's size and SHA-256
_LARGEST_BYTES = 2**31 - 1  # protobuf's own limit


def is_scene_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def lacking_digests(ledger: pb.Ledger, readings: dict[int, pb.Reading]) -> list[int]:
    """Of the observations that the ledger holds, and whose readings are not among these."""
    return [digest for digest in held_digests(ledger) if digest not in readings]


def held_digests(ledger: pb.Ledger) -> list[int]:
    return list({entry.digest: None for entry in ledger.entries if entry.state == pb.LedgerEntry.STATE_HELD})


def write_scene(path: Path, scene: pb.SavedScene) -> None:
    """If this fails, the file that was at `path` is as it was."""
    body = scene.SerializeToString()
    write_whole(path, [_HEADER.pack(_SIGNATURE, FORMAT, len(body), hashlib.sha256(body).digest()), body])


def read_scene(path: Path) -> pb.SavedScene:
    name = f"path: {str(path)!r}"
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if not header or not _SIGNATURE.startswith(header[: len(_SIGNATURE)]):
            raise InvalidRequest(f"{name} is not a saved scene")
        if len(header) < _HEADER.size:
            raise InvalidRequest(f"{name} is damaged: it ends inside its header")
        _, format, size, checksum = _HEADER.unpack(header)
        if format > FORMAT:
            raise InvalidRequest(
                f"{name} has format {format}, which is newer than this release's {FORMAT}. Upgrade nextview"
            )
        found = os.fstat(file.fileno()).st_size - _HEADER.size
        if found != size or size > _LARGEST_BYTES:
            raise InvalidRequest(f"{name} is damaged: its body has {found:,} bytes, and should have {size:,}")
        body = file.read()
    if format != FORMAT or hashlib.sha256(body).digest() != checksum:
        raise InvalidRequest(f"{name} is damaged: it does not match its checksum")
    try:
        scene = pb.SavedScene.FromString(body)
    except DecodeError:
        raise InvalidRequest(f"{name} is damaged: its body is not a SavedScene") from None
    if lacking_digests(scene.ledger, {reading.digest: reading for reading in scene.readings}):
        raise InvalidRequest(f"{name} is damaged: it lacks the readings of some observations")
    return scene
