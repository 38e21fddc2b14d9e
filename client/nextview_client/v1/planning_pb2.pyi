from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
HINDRANCE_ALREADY_TRIED: Hindrance
HINDRANCE_BLOCKED: Hindrance
HINDRANCE_NONE: Hindrance
HINDRANCE_OUT_OF_FRAME: Hindrance
HINDRANCE_OUT_OF_RANGE: Hindrance
RANK_BY_COVERAGE: RankBy
RANK_BY_ERROR: RankBy
REASON_BEYOND_STEP: Reason
REASON_MASKED: Reason
REASON_NOT_FINITE: Reason
REASON_NOT_RIGID: Reason
REASON_PATH_BLOCKED: Reason
REASON_UNSEEN: Reason
REASON_VALID: Reason
REASON_WITHIN_CLEARANCE: Reason
STATUS_COMPLETE: Status
STATUS_EMPTY: Status
STATUS_EXHAUSTED: Status
STATUS_SCANNING: Status
STATUS_UNREADABLE: Status

class AbandonEditRequest(_message.Message):
    __slots__ = ["handle", "scene_id"]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    handle: Handle
    scene_id: str
    def __init__(self, scene_id: _Optional[str] = ..., handle: _Optional[_Union[Handle, _Mapping]] = ...) -> None: ...

class Channels(_message.Message):
    __slots__ = ["novelty", "overlap", "pose", "support"]
    NOVELTY_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    POSE_FIELD_NUMBER: _ClassVar[int]
    SUPPORT_FIELD_NUMBER: _ClassVar[int]
    novelty: bytes
    overlap: bytes
    pose: bytes
    support: bytes
    def __init__(self, pose: _Optional[bytes] = ..., support: _Optional[bytes] = ..., overlap: _Optional[bytes] = ..., novelty: _Optional[bytes] = ...) -> None: ...

class CloseSceneRequest(_message.Message):
    __slots__ = ["scene_id"]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    scene_id: str
    def __init__(self, scene_id: _Optional[str] = ...) -> None: ...

class DepthImage(_message.Message):
    __slots__ = ["camera", "detail", "float32", "labels", "uint16", "unit_m"]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    FLOAT32_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    UINT16_FIELD_NUMBER: _ClassVar[int]
    UNIT_M_FIELD_NUMBER: _ClassVar[int]
    camera: Intrinsics
    detail: DepthImage
    float32: bytes
    labels: bytes
    uint16: bytes
    unit_m: float
    def __init__(self, camera: _Optional[_Union[Intrinsics, _Mapping]] = ..., float32: _Optional[bytes] = ..., uint16: _Optional[bytes] = ..., unit_m: _Optional[float] = ..., labels: _Optional[bytes] = ..., detail: _Optional[_Union[DepthImage, _Mapping]] = ...) -> None: ...

class DescribeSceneRequest(_message.Message):
    __slots__ = ["digests", "handle", "scene_id"]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.RepeatedScalarFieldContainer[int]
    handle: Handle
    scene_id: str
    def __init__(self, scene_id: _Optional[str] = ..., handle: _Optional[_Union[Handle, _Mapping]] = ..., digests: _Optional[_Iterable[int]] = ...) -> None: ...

class EditId(_message.Message):
    __slots__ = ["number", "writer"]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    number: int
    writer: int
    def __init__(self, writer: _Optional[int] = ..., number: _Optional[int] = ...) -> None: ...

class EvaluateQHRequest(_message.Message):
    __slots__ = ["candidates", "discount", "horizon"]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    DISCOUNT_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    candidates: ScoreCandidatesRequest
    discount: float
    horizon: int
    def __init__(self, candidates: _Optional[_Union[ScoreCandidatesRequest, _Mapping]] = ..., horizon: _Optional[int] = ..., discount: _Optional[float] = ...) -> None: ...

class Handle(_message.Message):
    __slots__ = ["edit", "epoch", "id", "revision"]
    EDIT_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    edit: int
    epoch: int
    id: int
    revision: int
    def __init__(self, id: _Optional[int] = ..., edit: _Optional[int] = ..., epoch: _Optional[int] = ..., revision: _Optional[int] = ...) -> None: ...

class InlineScene(_message.Message):
    __slots__ = ["observations", "world"]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    world: World
    def __init__(self, world: _Optional[_Union[World, _Mapping]] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ...) -> None: ...

class Intrinsics(_message.Message):
    __slots__ = ["cx", "cy", "fx", "fy", "height", "max_depth_m", "min_depth_m", "stride", "width"]
    CX_FIELD_NUMBER: _ClassVar[int]
    CY_FIELD_NUMBER: _ClassVar[int]
    FX_FIELD_NUMBER: _ClassVar[int]
    FY_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_M_FIELD_NUMBER: _ClassVar[int]
    MIN_DEPTH_M_FIELD_NUMBER: _ClassVar[int]
    STRIDE_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    cx: float
    cy: float
    fx: float
    fy: float
    height: int
    max_depth_m: float
    min_depth_m: float
    stride: int
    width: int
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., fx: _Optional[float] = ..., fy: _Optional[float] = ..., cx: _Optional[float] = ..., cy: _Optional[float] = ..., min_depth_m: _Optional[float] = ..., max_depth_m: _Optional[float] = ..., stride: _Optional[int] = ...) -> None: ...

class Ledger(_message.Message):
    __slots__ = ["changes_only", "dropped_ids", "dropped_span", "entries", "epoch", "remaining", "revision", "seen"]
    CHANGES_ONLY_FIELD_NUMBER: _ClassVar[int]
    DROPPED_IDS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_SPAN_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    changes_only: bool
    dropped_ids: _containers.RepeatedScalarFieldContainer[int]
    dropped_span: _containers.RepeatedScalarFieldContainer[int]
    entries: _containers.RepeatedCompositeFieldContainer[LedgerEntry]
    epoch: int
    remaining: bytes
    revision: int
    seen: _containers.RepeatedCompositeFieldContainer[EditId]
    def __init__(self, epoch: _Optional[int] = ..., revision: _Optional[int] = ..., changes_only: bool = ..., seen: _Optional[_Iterable[_Union[EditId, _Mapping]]] = ..., entries: _Optional[_Iterable[_Union[LedgerEntry, _Mapping]]] = ..., remaining: _Optional[bytes] = ..., dropped_ids: _Optional[_Iterable[int]] = ..., dropped_span: _Optional[_Iterable[int]] = ...) -> None: ...

class LedgerEntry(_message.Message):
    __slots__ = ["added_by", "added_ns", "corrected_ns", "digest", "id", "remains", "state", "state_ns", "world_from_sensor"]
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ADDED_BY_FIELD_NUMBER: _ClassVar[int]
    ADDED_NS_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_NS_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    REMAINS_FIELD_NUMBER: _ClassVar[int]
    STATE_CULLED: LedgerEntry.State
    STATE_DROPPED: LedgerEntry.State
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_HELD: LedgerEntry.State
    STATE_LOST: LedgerEntry.State
    STATE_NS_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_SENSOR_FIELD_NUMBER: _ClassVar[int]
    added_by: _containers.RepeatedCompositeFieldContainer[EditId]
    added_ns: int
    corrected_ns: int
    digest: int
    id: int
    remains: Remains
    state: LedgerEntry.State
    state_ns: int
    world_from_sensor: bytes
    def __init__(self, added_ns: _Optional[int] = ..., id: _Optional[int] = ..., digest: _Optional[int] = ..., added_by: _Optional[_Iterable[_Union[EditId, _Mapping]]] = ..., world_from_sensor: _Optional[bytes] = ..., corrected_ns: _Optional[int] = ..., state: _Optional[_Union[LedgerEntry.State, str]] = ..., state_ns: _Optional[int] = ..., remains: _Optional[_Union[Remains, _Mapping]] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ["cloud", "depth", "id", "world_from_sensor"]
    CLOUD_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_SENSOR_FIELD_NUMBER: _ClassVar[int]
    cloud: PointCloud
    depth: DepthImage
    id: int
    world_from_sensor: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[int] = ..., world_from_sensor: _Optional[_Iterable[float]] = ..., depth: _Optional[_Union[DepthImage, _Mapping]] = ..., cloud: _Optional[_Union[PointCloud, _Mapping]] = ...) -> None: ...

class ObservationPoses(_message.Message):
    __slots__ = ["ids", "world_from_sensors"]
    IDS_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_SENSORS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    world_from_sensors: bytes
    def __init__(self, ids: _Optional[_Iterable[int]] = ..., world_from_sensors: _Optional[bytes] = ...) -> None: ...

class ObserveRequest(_message.Message):
    __slots__ = ["digest", "handle", "observations", "scene_id"]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    digest: int
    handle: Handle
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    scene_id: str
    def __init__(self, scene_id: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., handle: _Optional[_Union[Handle, _Mapping]] = ..., digest: _Optional[int] = ...) -> None: ...

class OpenSceneRequest(_message.Message):
    __slots__ = ["handle", "scene_id", "world"]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    handle: Handle
    scene_id: str
    world: World
    def __init__(self, scene_id: _Optional[str] = ..., world: _Optional[_Union[World, _Mapping]] = ..., handle: _Optional[_Union[Handle, _Mapping]] = ...) -> None: ...

class PointCloud(_message.Message):
    __slots__ = ["labels", "points_m"]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    POINTS_M_FIELD_NUMBER: _ClassVar[int]
    labels: bytes
    points_m: bytes
    def __init__(self, points_m: _Optional[bytes] = ..., labels: _Optional[bytes] = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ["digest", "observation"]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    digest: int
    observation: bytes
    def __init__(self, digest: _Optional[int] = ..., observation: _Optional[bytes] = ...) -> None: ...

class Remains(_message.Message):
    __slots__ = ["balls", "merged", "sample"]
    BALLS_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    balls: bytes
    merged: bool
    sample: bytes
    def __init__(self, sample: _Optional[bytes] = ..., balls: _Optional[bytes] = ..., merged: bool = ...) -> None: ...

class RestoreSceneReply(_message.Message):
    __slots__ = ["ledger", "lost_ids", "wanted"]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    LOST_IDS_FIELD_NUMBER: _ClassVar[int]
    WANTED_FIELD_NUMBER: _ClassVar[int]
    ledger: Ledger
    lost_ids: _containers.RepeatedScalarFieldContainer[int]
    wanted: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, wanted: _Optional[_Iterable[int]] = ..., ledger: _Optional[_Union[Ledger, _Mapping]] = ..., lost_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class RestoreSceneRequest(_message.Message):
    __slots__ = ["accept_loss", "handle_id", "ledger", "offered", "readings", "scene_id", "world"]
    ACCEPT_LOSS_FIELD_NUMBER: _ClassVar[int]
    HANDLE_ID_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    OFFERED_FIELD_NUMBER: _ClassVar[int]
    READINGS_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    accept_loss: bool
    handle_id: int
    ledger: Ledger
    offered: _containers.RepeatedScalarFieldContainer[int]
    readings: _containers.RepeatedCompositeFieldContainer[Reading]
    scene_id: str
    world: World
    def __init__(self, scene_id: _Optional[str] = ..., world: _Optional[_Union[World, _Mapping]] = ..., handle_id: _Optional[int] = ..., ledger: _Optional[_Union[Ledger, _Mapping]] = ..., offered: _Optional[_Iterable[int]] = ..., readings: _Optional[_Iterable[_Union[Reading, _Mapping]]] = ..., accept_loss: bool = ...) -> None: ...

class ReviseSceneRequest(_message.Message):
    __slots__ = ["corrected", "handle", "removed_ids", "scene_id"]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    REMOVED_IDS_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    corrected: ObservationPoses
    handle: Handle
    removed_ids: _containers.RepeatedScalarFieldContainer[int]
    scene_id: str
    def __init__(self, scene_id: _Optional[str] = ..., corrected: _Optional[_Union[ObservationPoses, _Mapping]] = ..., removed_ids: _Optional[_Iterable[int]] = ..., handle: _Optional[_Union[Handle, _Mapping]] = ...) -> None: ...

class SavedScene(_message.Message):
    __slots__ = ["ledger", "readings", "world"]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    READINGS_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    ledger: Ledger
    readings: _containers.RepeatedCompositeFieldContainer[Reading]
    world: World
    def __init__(self, world: _Optional[_Union[World, _Mapping]] = ..., ledger: _Optional[_Union[Ledger, _Mapping]] = ..., readings: _Optional[_Iterable[_Union[Reading, _Mapping]]] = ...) -> None: ...

class SceneState(_message.Message):
    __slots__ = ["contents", "dropped_ids", "ledger", "readings", "revision", "world"]
    CONTENTS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_IDS_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    READINGS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    contents: ObservationPoses
    dropped_ids: _containers.RepeatedScalarFieldContainer[int]
    ledger: Ledger
    readings: _containers.RepeatedCompositeFieldContainer[Reading]
    revision: int
    world: World
    def __init__(self, revision: _Optional[int] = ..., world: _Optional[_Union[World, _Mapping]] = ..., dropped_ids: _Optional[_Iterable[int]] = ..., contents: _Optional[_Union[ObservationPoses, _Mapping]] = ..., ledger: _Optional[_Union[Ledger, _Mapping]] = ..., readings: _Optional[_Iterable[_Union[Reading, _Mapping]]] = ...) -> None: ...

class ScoreCandidatesRequest(_message.Message):
    __slots__ = ["avoid_unseen", "camera", "check_paths", "clearance_m", "cost", "coverage_goal", "explain", "family", "handle", "inline_scene", "mask", "max_step_m", "policy", "rank_by", "scene_id", "target", "tolerance_m", "top_k", "world_from_candidates", "world_from_current", "world_from_reachable"]
    AVOID_UNSEEN_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    CHECK_PATHS_FIELD_NUMBER: _ClassVar[int]
    CLEARANCE_M_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_GOAL_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    INLINE_SCENE_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    MAX_STEP_M_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    RANK_BY_FIELD_NUMBER: _ClassVar[int]
    SCENE_ID_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_M_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_CURRENT_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_REACHABLE_FIELD_NUMBER: _ClassVar[int]
    avoid_unseen: bool
    camera: Intrinsics
    check_paths: bool
    clearance_m: float
    cost: bytes
    coverage_goal: float
    explain: bool
    family: bytes
    handle: Handle
    inline_scene: InlineScene
    mask: bytes
    max_step_m: float
    policy: bool
    rank_by: RankBy
    scene_id: str
    target: Target
    tolerance_m: float
    top_k: int
    world_from_candidates: bytes
    world_from_current: _containers.RepeatedScalarFieldContainer[float]
    world_from_reachable: bytes
    def __init__(self, scene_id: _Optional[str] = ..., inline_scene: _Optional[_Union[InlineScene, _Mapping]] = ..., target: _Optional[_Union[Target, _Mapping]] = ..., world_from_candidates: _Optional[bytes] = ..., mask: _Optional[bytes] = ..., world_from_current: _Optional[_Iterable[float]] = ..., camera: _Optional[_Union[Intrinsics, _Mapping]] = ..., max_step_m: _Optional[float] = ..., world_from_reachable: _Optional[bytes] = ..., family: _Optional[bytes] = ..., top_k: _Optional[int] = ..., clearance_m: _Optional[float] = ..., check_paths: bool = ..., cost: _Optional[bytes] = ..., explain: bool = ..., policy: bool = ..., tolerance_m: _Optional[float] = ..., coverage_goal: _Optional[float] = ..., rank_by: _Optional[_Union[RankBy, str]] = ..., avoid_unseen: bool = ..., handle: _Optional[_Union[Handle, _Mapping]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ["batch_size", "best", "channels", "compute_s", "coverage", "coverage_gain", "error_m", "hindrance", "ledger", "missing", "out_of_reach", "policy_logit", "q", "queue_s", "reason", "revision", "rri", "rri_high", "rri_low", "status", "top_k", "unchecked", "unreadable"]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_S_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_GAIN_FIELD_NUMBER: _ClassVar[int]
    ERROR_M_FIELD_NUMBER: _ClassVar[int]
    HINDRANCE_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_REACH_FIELD_NUMBER: _ClassVar[int]
    POLICY_LOGIT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_S_FIELD_NUMBER: _ClassVar[int]
    Q_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    RRI_FIELD_NUMBER: _ClassVar[int]
    RRI_HIGH_FIELD_NUMBER: _ClassVar[int]
    RRI_LOW_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    UNREADABLE_FIELD_NUMBER: _ClassVar[int]
    batch_size: int
    best: int
    channels: Channels
    compute_s: float
    coverage: float
    coverage_gain: bytes
    error_m: float
    hindrance: bytes
    ledger: Ledger
    missing: bytes
    out_of_reach: float
    policy_logit: bytes
    q: bytes
    queue_s: float
    reason: bytes
    revision: int
    rri: bytes
    rri_high: bytes
    rri_low: bytes
    status: Status
    top_k: _containers.RepeatedScalarFieldContainer[int]
    unchecked: bytes
    unreadable: float
    def __init__(self, rri: _Optional[bytes] = ..., rri_low: _Optional[bytes] = ..., rri_high: _Optional[bytes] = ..., q: _Optional[bytes] = ..., reason: _Optional[bytes] = ..., best: _Optional[int] = ..., top_k: _Optional[_Iterable[int]] = ..., error_m: _Optional[float] = ..., unchecked: _Optional[bytes] = ..., channels: _Optional[_Union[Channels, _Mapping]] = ..., missing: _Optional[bytes] = ..., policy_logit: _Optional[bytes] = ..., revision: _Optional[int] = ..., queue_s: _Optional[float] = ..., compute_s: _Optional[float] = ..., batch_size: _Optional[int] = ..., coverage: _Optional[float] = ..., coverage_gain: _Optional[bytes] = ..., out_of_reach: _Optional[float] = ..., unreadable: _Optional[float] = ..., status: _Optional[_Union[Status, str]] = ..., hindrance: _Optional[bytes] = ..., ledger: _Optional[_Union[Ledger, _Mapping]] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ["center", "extents", "label", "world_from_box"]
    CENTER_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    WORLD_FROM_BOX_FIELD_NUMBER: _ClassVar[int]
    center: _containers.RepeatedScalarFieldContainer[float]
    extents: _containers.RepeatedScalarFieldContainer[float]
    label: int
    world_from_box: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, center: _Optional[_Iterable[float]] = ..., extents: _Optional[_Iterable[float]] = ..., world_from_box: _Optional[_Iterable[float]] = ..., label: _Optional[int] = ...) -> None: ...

class World(_message.Message):
    __slots__ = ["skip_convention_checks", "up"]
    SKIP_CONVENTION_CHECKS_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    skip_convention_checks: bool
    up: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, up: _Optional[_Iterable[float]] = ..., skip_convention_checks: bool = ...) -> None: ...

class Writer(_message.Message):
    __slots__ = ["edits", "id"]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    edits: int
    id: int
    def __init__(self, id: _Optional[int] = ..., edits: _Optional[int] = ...) -> None: ...

class RankBy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Hindrance(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
