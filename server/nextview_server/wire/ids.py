"""Lists of ids from the wire."""

from collections.abc import Sequence

import numpy as np

from nextview_client.errors import InvalidRequest

MAX_IDS = 100_000


def read_ids(ids: Sequence[int]) -> np.ndarray:
    if len(ids) > MAX_IDS:
        raise InvalidRequest(f"ids: a list of {len(ids):,} is over the limit of {MAX_IDS:,}")
    return np.array(ids[:], np.int64)
