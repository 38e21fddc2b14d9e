from nextview_client.v1 import culling_pb2 as _culling_pb2
from nextview_client.v1 import planning_pb2 as _planning_pb2
from nextview_client.v1 import scanning_pb2 as _scanning_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Empty(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ServerInfo(_message.Message):
    __slots__ = ["cache_bytes", "checkpoint", "checkpoint_sha256", "device", "device_bytes", "keyframe_sets", "limits", "max_horizon", "resident_bytes", "scenes", "stored_bytes", "version"]
    class LimitsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    CACHE_BYTES_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_SHA256_FIELD_NUMBER: _ClassVar[int]
    DEVICE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    KEYFRAME_SETS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    MAX_HORIZON_FIELD_NUMBER: _ClassVar[int]
    RESIDENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    SCENES_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    cache_bytes: int
    checkpoint: str
    checkpoint_sha256: str
    device: str
    device_bytes: int
    keyframe_sets: int
    limits: _containers.ScalarMap[str, int]
    max_horizon: int
    resident_bytes: int
    scenes: int
    stored_bytes: int
    version: str
    def __init__(self, version: _Optional[str] = ..., checkpoint: _Optional[str] = ..., checkpoint_sha256: _Optional[str] = ..., device: _Optional[str] = ..., max_horizon: _Optional[int] = ..., limits: _Optional[_Mapping[str, int]] = ..., scenes: _Optional[int] = ..., keyframe_sets: _Optional[int] = ..., stored_bytes: _Optional[int] = ..., cache_bytes: _Optional[int] = ..., resident_bytes: _Optional[int] = ..., device_bytes: _Optional[int] = ...) -> None: ...
