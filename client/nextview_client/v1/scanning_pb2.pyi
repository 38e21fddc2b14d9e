from nextview_client.v1 import planning_pb2 as _planning_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
ROUTE_END_BUDGET: RouteEnd
ROUTE_END_MAX_VIEWS: RouteEnd
ROUTE_END_NOTHING_TO_GAIN: RouteEnd
ROUTE_END_NO_VALID_ROW: RouteEnd
ROUTE_END_UNREACHABLE: RouteEnd

class FindTargetRequest(_message.Message):
    __slots__ = ["earlier", "handle", "label", "near_m", "scene_id"]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    NEAR_M_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    earlier: _planning_pb2.Target
    handle: _planning_pb2.Handle
    label: int
    near_m: _containers.RepeatedScalarFieldContainer[float]
    scene_id: str
    def __init__(self, scene_id: _Optional[str] = ..., label: _Optional[int] = ..., near_m: _Optional[_Iterable[float]] = ..., earlier: _Optional[_Union[_planning_pb2.Target, _Mapping]] = ..., handle: _Optional[_Union[_planning_pb2.Handle, _Mapping]] = ...) -> None: ...

class FoundTarget(_message.Message):
    __slots__ = ["ledger", "revision", "target"]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ledger: _planning_pb2.Ledger
    revision: int
    target: _planning_pb2.Target
    def __init__(self, target: _Optional[_Union[_planning_pb2.Target, _Mapping]] = ..., revision: _Optional[int] = ..., ledger: _Optional[_Union[_planning_pb2.Ledger, _Mapping]] = ...) -> None: ...

class FuseSurfaceRequest(_message.Message):
    __slots__ = ["handle", "scene_id", "target"]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    handle: _planning_pb2.Handle
    scene_id: str
    target: _planning_pb2.Target
    def __init__(self, scene_id: _Optional[str] = ..., target: _Optional[_Union[_planning_pb2.Target, _Mapping]] = ..., handle: _Optional[_Union[_planning_pb2.Handle, _Mapping]] = ...) -> None: ...

class PlanRouteRequest(_message.Message):
    __slots__ = ["budget_m", "candidates", "max_views", "targets", "travel_m", "view_cost_m", "weights"]
    BUDGET_M_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    MAX_VIEWS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    TRAVEL_M_FIELD_NUMBER: _ClassVar[int]
    VIEW_COST_M_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    budget_m: float
    candidates: _planning_pb2.ScoreCandidatesRequest
    max_views: int
    targets: _containers.RepeatedCompositeFieldContainer[_planning_pb2.Target]
    travel_m: bytes
    view_cost_m: float
    weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, candidates: _Optional[_Union[_planning_pb2.ScoreCandidatesRequest, _Mapping]] = ..., targets: _Optional[_Iterable[_Union[_planning_pb2.Target, _Mapping]]] = ..., weights: _Optional[_Iterable[float]] = ..., budget_m: _Optional[float] = ..., view_cost_m: _Optional[float] = ..., max_views: _Optional[int] = ..., travel_m: _Optional[bytes] = ...) -> None: ...

class Proposals(_message.Message):
    __slots__ = ["ledger", "revision", "world_from_candidates"]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    ledger: _planning_pb2.Ledger
    revision: int
    world_from_candidates: bytes
    def __init__(self, world_from_candidates: _Optional[bytes] = ..., revision: _Optional[int] = ..., ledger: _Optional[_Union[_planning_pb2.Ledger, _Mapping]] = ...) -> None: ...

class ProposeRequest(_message.Message):
    __slots__ = ["candidates", "ceiling_m", "count", "distances_m", "floor_m", "seed", "workspace"]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    CEILING_M_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_M_FIELD_NUMBER: _ClassVar[int]
    FLOOR_M_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    WORKSPACE_FIELD_NUMBER: _ClassVar[int]
    candidates: _planning_pb2.ScoreCandidatesRequest
    ceiling_m: float
    count: int
    distances_m: _containers.RepeatedScalarFieldContainer[float]
    floor_m: float
    seed: int
    workspace: _planning_pb2.Target
    def __init__(self, candidates: _Optional[_Union[_planning_pb2.ScoreCandidatesRequest, _Mapping]] = ..., count: _Optional[int] = ..., floor_m: _Optional[float] = ..., ceiling_m: _Optional[float] = ..., workspace: _Optional[_Union[_planning_pb2.Target, _Mapping]] = ..., distances_m: _Optional[_Iterable[float]] = ..., seed: _Optional[int] = ...) -> None: ...

class Route(_message.Message):
    __slots__ = ["coverage", "coverage_now", "ledger", "length_m", "reason", "revision", "rows"]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_NOW_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    LENGTH_M_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    coverage: _containers.RepeatedScalarFieldContainer[float]
    coverage_now: _containers.RepeatedScalarFieldContainer[float]
    ledger: _planning_pb2.Ledger
    length_m: float
    reason: RouteEnd
    revision: int
    rows: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, rows: _Optional[_Iterable[int]] = ..., length_m: _Optional[float] = ..., coverage_now: _Optional[_Iterable[float]] = ..., coverage: _Optional[_Iterable[float]] = ..., reason: _Optional[_Union[RouteEnd, str]] = ..., revision: _Optional[int] = ..., ledger: _Optional[_Union[_planning_pb2.Ledger, _Mapping]] = ...) -> None: ...

class Surface(_message.Message):
    __slots__ = ["faces", "ledger", "normals", "revision", "vertices_m", "voxel_m"]
    FACES_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    NORMALS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    VERTICES_M_FIELD_NUMBER: _ClassVar[int]
    VOXEL_M_FIELD_NUMBER: _ClassVar[int]
    faces: bytes
    ledger: _planning_pb2.Ledger
    normals: bytes
    revision: int
    vertices_m: bytes
    voxel_m: float
    def __init__(self, vertices_m: _Optional[bytes] = ..., faces: _Optional[bytes] = ..., normals: _Optional[bytes] = ..., voxel_m: _Optional[float] = ..., revision: _Optional[int] = ..., ledger: _Optional[_Union[_planning_pb2.Ledger, _Mapping]] = ...) -> None: ...

class RouteEnd(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
