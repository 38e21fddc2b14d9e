"""Damage to a protobuf message. Most of it keeps the message parsable, so that it reaches the handlers."""

import math

import numpy as np
from google.protobuf.descriptor import FieldDescriptor as Field

FLOATS = (
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    1e-6,
    1e-30,
    5e-324,
    1e6,
    9e8,
    1e30,
    1e308,
    math.inf,
    -math.inf,
    math.nan,
)
INTEGERS = (0, 1, 2, 3, 5, 64, 65, 255, 4096, 65_536, 2**31 - 1, 2**32 - 1, 2**62, 2**63 - 1, 2**64 - 1, -1)
WORDS = (
    "",
    " ",
    "unique",
    "minimax",
    "total-loss",
    "landmarks",
    "cosine",
    "l2",
    "squared_l2",
    "é\n\0%s{}",
    "x" * 5000,
)
ADDRESSING = ("scene_id", "keyframes_id", "writer", "handle")  # damage to these ends at NOT_FOUND
DTYPES = ("<f4", "<f8", "<i8", "<u2")


def mutate_bytes(data, rng):
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice((0, 1, 1, 8, len(data)))
    return (
        data[:start] + rng.choice((b"", rng.randbytes(1), rng.randbytes(8), data[start:end] * 2)) + data[end:]
    )


def mutate(message, rng):
    """Changes one field, at any depth, in place."""
    present = [field for field, _ in message.ListFields()]
    fields = present if present and rng.random() < 0.6 else message.DESCRIPTOR.fields
    if not fields:
        return
    (field,) = rng.choices(fields, [0.15 if field.name in ADDRESSING else 1 for field in fields])
    value = getattr(message, field.name)
    if rng.random() < 0.1:
        message.ClearField(field.name)
    elif hasattr(value, "extend"):
        _mutate_list(value, field, rng)
    elif field.message_type:
        value.SetInParent()
        mutate(value, rng)
    else:
        setattr(message, field.name, _scalar(value, field, rng))


def _mutate_list(values, field, rng):
    row, luck = rng.randrange(len(values)) if values else None, rng.random()
    if row is None and field.message_type:
        mutate(values.add(), rng)
    elif row is None:
        values.extend(_scalar(0, field, rng) for _ in range(rng.choice((1, 2, 3, 9, 16))))
    elif luck < 0.1:
        del values[row]
    elif luck < 0.2:
        values.append(values[row])
    elif field.message_type:
        mutate(values[row], rng)
    elif luck < 0.35:
        values[:] = [_scalar(values[row], field, rng)] * len(values)
    else:
        values[row] = _scalar(values[row], field, rng)


def _scalar(old, field, rng):
    match field.cpp_type:
        case Field.CPPTYPE_BOOL:
            return not old
        case Field.CPPTYPE_DOUBLE:
            return rng.choice((*FLOATS, old * 1000, old / 1000, -old, old + rng.gauss(0, 1e-3)))
        case Field.CPPTYPE_ENUM:
            return rng.randrange(6)
        case Field.CPPTYPE_STRING:
            return _array(old, rng) if field.type == Field.TYPE_BYTES else rng.choice(WORDS)
    number = rng.choice((*INTEGERS, old + 1, old - 1))
    values = 2 ** (32 if field.cpp_type in (Field.CPPTYPE_INT32, Field.CPPTYPE_UINT32) else 64)
    lowest = -values // 2 if field.cpp_type in (Field.CPPTYPE_INT32, Field.CPPTYPE_INT64) else 0
    return (number - lowest) % values + lowest


def _array(data, rng):
    """Mostly keeps the length, as a wrong one is refused before any value is read."""
    dtype = np.dtype(rng.choice(DTYPES))
    if not data:
        return rng.randbytes(rng.choice((1, 8, 32, 64, 128)))
    if rng.random() < 0.2 or len(data) % dtype.itemsize:
        return mutate_bytes(data, rng)
    values = np.frombuffer(data, dtype).copy()
    some = slice(rng.randrange(len(values)), None, rng.choice((1, 3, 16, len(values))))
    where = rng.choice((some, some, slice(None)))
    with np.errstate(all="ignore"):
        values[where] = rng.choice((np.array(rng.choice(FLOATS)), values[where] * rng.choice(FLOATS)))
    return values.tobytes()
