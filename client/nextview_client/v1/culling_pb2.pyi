from nextview_client.v1 import planning_pb2 as _planning_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
STOP_BUDGET: Stop
STOP_KEEP: Stop
STOP_MAX_PER_CALL: Stop
STOP_MIN_KEYFRAMES: Stop
STOP_MIN_SHARED: Stop
STOP_NO_CANDIDATES: Stop
STOP_UNSPECIFIED: Stop

class CloseKeyframesRequest(_message.Message):
    __slots__ = ["keyframes_id"]
    KEYFRAMES_ID_FIELD_NUMBER: _ClassVar[int]
    keyframes_id: str
    def __init__(self, keyframes_id: _Optional[str] = ...) -> None: ...

class CullHistoryRequest(_message.Message):
    __slots__ = ["centered", "handle", "history_ids", "ids", "keyframes_id", "options", "scene_id", "views", "writer"]
    CENTERED_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    HISTORY_IDS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    KEYFRAMES_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    centered: bool
    handle: _planning_pb2.Handle
    history_ids: _containers.RepeatedScalarFieldContainer[int]
    ids: Ids
    keyframes_id: str
    options: CullOptions
    scene_id: str
    views: Views
    writer: _planning_pb2.Writer
    def __init__(self, views: _Optional[_Union[Views, _Mapping]] = ..., scene_id: _Optional[str] = ..., keyframes_id: _Optional[str] = ..., options: _Optional[_Union[CullOptions, _Mapping]] = ..., centered: bool = ..., ids: _Optional[_Union[Ids, _Mapping]] = ..., history_ids: _Optional[_Iterable[int]] = ..., writer: _Optional[_Union[_planning_pb2.Writer, _Mapping]] = ..., handle: _Optional[_Union[_planning_pb2.Handle, _Mapping]] = ...) -> None: ...

class CullOptions(_message.Message):
    __slots__ = ["keep", "max_per_call", "min_keyframes", "min_shared", "objective", "protect_first", "protect_last", "protected_ids", "tau", "window"]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    MAX_PER_CALL_FIELD_NUMBER: _ClassVar[int]
    MIN_KEYFRAMES_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARED_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVE_FIELD_NUMBER: _ClassVar[int]
    PROTECTED_IDS_FIELD_NUMBER: _ClassVar[int]
    PROTECT_FIRST_FIELD_NUMBER: _ClassVar[int]
    PROTECT_LAST_FIELD_NUMBER: _ClassVar[int]
    TAU_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    keep: int
    max_per_call: int
    min_keyframes: int
    min_shared: int
    objective: str
    protect_first: bool
    protect_last: int
    protected_ids: _containers.RepeatedScalarFieldContainer[int]
    tau: float
    window: Ids
    def __init__(self, tau: _Optional[float] = ..., objective: _Optional[str] = ..., keep: _Optional[int] = ..., min_keyframes: _Optional[int] = ..., protect_first: bool = ..., protect_last: _Optional[int] = ..., max_per_call: _Optional[int] = ..., protected_ids: _Optional[_Iterable[int]] = ..., window: _Optional[_Union[Ids, _Mapping]] = ..., min_shared: _Optional[int] = ...) -> None: ...

class CullReport(_message.Message):
    __slots__ = ["compute_s", "culled", "dropped_ids", "forgotten", "kept", "mean", "queue_s", "repairs", "scene", "score", "stop", "unique_information", "worst_after", "worst_unexplained"]
    COMPUTE_S_FIELD_NUMBER: _ClassVar[int]
    CULLED_FIELD_NUMBER: _ClassVar[int]
    DROPPED_IDS_FIELD_NUMBER: _ClassVar[int]
    FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    QUEUE_S_FIELD_NUMBER: _ClassVar[int]
    REPAIRS_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_INFORMATION_FIELD_NUMBER: _ClassVar[int]
    WORST_AFTER_FIELD_NUMBER: _ClassVar[int]
    WORST_UNEXPLAINED_FIELD_NUMBER: _ClassVar[int]
    compute_s: float
    culled: _containers.RepeatedScalarFieldContainer[int]
    dropped_ids: _containers.RepeatedScalarFieldContainer[int]
    forgotten: Forgotten
    kept: _containers.RepeatedScalarFieldContainer[int]
    mean: bytes
    queue_s: float
    repairs: _containers.RepeatedScalarFieldContainer[str]
    scene: _planning_pb2.SceneState
    score: _containers.RepeatedScalarFieldContainer[float]
    stop: Stop
    unique_information: _containers.RepeatedScalarFieldContainer[float]
    worst_after: _containers.RepeatedScalarFieldContainer[float]
    worst_unexplained: float
    def __init__(self, culled: _Optional[_Iterable[int]] = ..., unique_information: _Optional[_Iterable[float]] = ..., score: _Optional[_Iterable[float]] = ..., worst_after: _Optional[_Iterable[float]] = ..., kept: _Optional[_Iterable[int]] = ..., worst_unexplained: _Optional[float] = ..., stop: _Optional[_Union[Stop, str]] = ..., repairs: _Optional[_Iterable[str]] = ..., scene: _Optional[_Union[_planning_pb2.SceneState, _Mapping]] = ..., mean: _Optional[bytes] = ..., queue_s: _Optional[float] = ..., compute_s: _Optional[float] = ..., dropped_ids: _Optional[_Iterable[int]] = ..., forgotten: _Optional[_Union[Forgotten, _Mapping]] = ...) -> None: ...

class CullUpload(_message.Message):
    __slots__ = ["data", "request"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    request: CullHistoryRequest
    def __init__(self, request: _Optional[_Union[CullHistoryRequest, _Mapping]] = ..., data: _Optional[bytes] = ...) -> None: ...

class EditKeyframesRequest(_message.Message):
    __slots__ = ["action", "history_ids", "ids", "keyframes_id", "views", "writer"]
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ACTION_ADD: EditKeyframesRequest.Action
    ACTION_ARCHIVE: EditKeyframesRequest.Action
    ACTION_FIELD_NUMBER: _ClassVar[int]
    ACTION_REMOVE: EditKeyframesRequest.Action
    ACTION_UNSPECIFIED: EditKeyframesRequest.Action
    ACTION_UPDATE: EditKeyframesRequest.Action
    HISTORY_IDS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    KEYFRAMES_ID_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    action: EditKeyframesRequest.Action
    history_ids: _containers.RepeatedScalarFieldContainer[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    keyframes_id: str
    views: Views
    writer: _planning_pb2.Writer
    def __init__(self, keyframes_id: _Optional[str] = ..., action: _Optional[_Union[EditKeyframesRequest.Action, str]] = ..., ids: _Optional[_Iterable[int]] = ..., views: _Optional[_Union[Views, _Mapping]] = ..., history_ids: _Optional[_Iterable[int]] = ..., writer: _Optional[_Union[_planning_pb2.Writer, _Mapping]] = ...) -> None: ...

class Forgotten(_message.Message):
    __slots__ = ["archived", "culled", "highest_id", "lowest_id", "pinned_ids", "worst_unexplained"]
    ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    CULLED_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_ID_FIELD_NUMBER: _ClassVar[int]
    LOWEST_ID_FIELD_NUMBER: _ClassVar[int]
    PINNED_IDS_FIELD_NUMBER: _ClassVar[int]
    WORST_UNEXPLAINED_FIELD_NUMBER: _ClassVar[int]
    archived: int
    culled: int
    highest_id: int
    lowest_id: int
    pinned_ids: _containers.RepeatedScalarFieldContainer[int]
    worst_unexplained: float
    def __init__(self, culled: _Optional[int] = ..., archived: _Optional[int] = ..., worst_unexplained: _Optional[float] = ..., pinned_ids: _Optional[_Iterable[int]] = ..., lowest_id: _Optional[int] = ..., highest_id: _Optional[int] = ...) -> None: ...

class Ids(_message.Message):
    __slots__ = ["ids"]
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ids: _Optional[_Iterable[int]] = ...) -> None: ...

class OpenKeyframesRequest(_message.Message):
    __slots__ = ["centered", "forgotten", "keyframes_id", "mean", "writer"]
    CENTERED_FIELD_NUMBER: _ClassVar[int]
    FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    KEYFRAMES_ID_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    centered: bool
    forgotten: Forgotten
    keyframes_id: str
    mean: bytes
    writer: _planning_pb2.Writer
    def __init__(self, keyframes_id: _Optional[str] = ..., centered: bool = ..., mean: _Optional[bytes] = ..., writer: _Optional[_Union[_planning_pb2.Writer, _Mapping]] = ..., forgotten: _Optional[_Union[Forgotten, _Mapping]] = ...) -> None: ...

class UnexplainedReply(_message.Message):
    __slots__ = ["unexplained"]
    UNEXPLAINED_FIELD_NUMBER: _ClassVar[int]
    unexplained: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, unexplained: _Optional[_Iterable[float]] = ...) -> None: ...

class UnexplainedRequest(_message.Message):
    __slots__ = ["keyframes_id", "views", "writer"]
    KEYFRAMES_ID_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    keyframes_id: str
    views: Views
    writer: _planning_pb2.Writer
    def __init__(self, keyframes_id: _Optional[str] = ..., views: _Optional[_Union[Views, _Mapping]] = ..., writer: _Optional[_Union[_planning_pb2.Writer, _Mapping]] = ...) -> None: ...

class Views(_message.Message):
    __slots__ = ["columns", "count", "data", "float64", "kind", "landmark_counts", "metric"]
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    FLOAT64_FIELD_NUMBER: _ClassVar[int]
    KIND_DESCRIPTORS: Views.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    KIND_KERNEL: Views.Kind
    KIND_LANDMARKS: Views.Kind
    KIND_UNSPECIFIED: Views.Kind
    LANDMARK_COUNTS_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    columns: int
    count: int
    data: bytes
    float64: bool
    kind: Views.Kind
    landmark_counts: _containers.RepeatedScalarFieldContainer[int]
    metric: str
    def __init__(self, kind: _Optional[_Union[Views.Kind, str]] = ..., count: _Optional[int] = ..., columns: _Optional[int] = ..., landmark_counts: _Optional[_Iterable[int]] = ..., float64: bool = ..., metric: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class Stop(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
