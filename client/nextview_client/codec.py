"""Arrays to and from the wire, where they are little-endian and row-major. The server uses this too."""

import math
import operator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.errors import InvalidRequest

BOOL, U8, U16, U64, I32, I64, F32, F64 = (
    np.dtype(code) for code in ("?", "u1", "<u2", "<u8", "<i4", "<i8", "<f4", "<f8")
)

T = TypeVar("T")
Shape = tuple[int | None, ...]  # None stands for any length


def as_array(name: str, value: ArrayLike, shape: Shape, dtype: np.dtype | None = None) -> np.ndarray:
    """The caller's `value` as an array of numbers of that shape. An empty list is a table with no rows."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidRequest(f"{name}: not an array of numbers ({error})") from None
    if array.shape == (0,) and shape[0] is None:
        array = array.reshape([length or 0 for length in shape])
    if array.dtype.kind not in "biuf":
        raise InvalidRequest(f"{name}: expected an array of numbers, got {_kind(value, array)}")
    if array.ndim != len(shape) or any(
        want not in (None, got) for want, got in zip(shape, array.shape, strict=True)
    ):
        raise InvalidRequest(f"{name}: expected shape {_shown(shape)}, got {array.shape}")
    return array if dtype is None else array.astype(dtype, copy=False)


def as_integers(name: str, value: Any, length: int | None = None) -> np.ndarray:
    """(length,) int64 from an array or any iterable of whole numbers."""
    if isinstance(value, set | frozenset | dict) or hasattr(value, "__next__") or hasattr(value, "mapping"):
        value = list(value)
    array = as_array(name, value, (length,))
    with np.errstate(invalid="ignore"):
        integers = array.astype(I64, copy=False)
    if array.dtype.kind == "b" or (integers is not array and not np.array_equal(integers, array)):
        raise InvalidRequest(f"{name}: expected integers that fit 64 bits, got {array.dtype} values")
    return integers


def as_count(name: str, value: Any) -> int:
    try:
        count = operator.index(int(value) if isinstance(value, float) and value.is_integer() else value)
    except TypeError:
        raise InvalidRequest(f"{name}: expected a whole number, got {value!r}") from None
    if not 0 <= count < 1 << 32:
        raise InvalidRequest(f"{name}: {count} is {'negative' if count < 0 else 'too large'}")
    return count


def as_number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InvalidRequest(f"{name}: expected a number, got {value!r}") from None


def as_path(value: Any) -> Path:
    try:
        return Path(value)
    except TypeError:
        raise InvalidRequest(f"path: expected the name of a file, got {type(value).__name__}") from None


def expect(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidRequest(f"{name}: expected {kind.__name__}, got {type(value).__name__}")
    return value


def pack(array: np.ndarray, dtype: np.dtype) -> bytes:
    return array.astype(dtype, copy=False).tobytes()


def unpack(name: str, data: bytes | memoryview, dtype: np.dtype, shape: Shape = (None,)) -> np.ndarray:
    """A read-only view of `data`. Only the first length of `shape` may be None."""
    row_bytes = dtype.itemsize * math.prod(shape[1:])  # type: ignore[arg-type]
    rows = len(data) // row_bytes if shape[0] is None else shape[0]
    if len(data) != rows * row_bytes:
        raise InvalidRequest(
            f"{name}: {len(data)} bytes are not a {dtype.name} array of shape {_shown(shape)}"
        )
    return np.ndarray((rows, *shape[1:]), dtype, data)  # type: ignore[arg-type]


def _shown(shape: Shape) -> str:
    return str(shape).replace("None", "N", 1).replace("None", "M")


def _kind(value: object, array: np.ndarray) -> str:
    return f"{array.dtype} values" if array.ndim else type(value).__name__
