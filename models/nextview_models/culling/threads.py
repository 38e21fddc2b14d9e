"""Sharing a cull's matrix products between cores.

OpenBLAS's own threads spin while they wait for each other, and a cull makes dozens of short calls: beside
other work on the same cores, it then takes several times as long as on one. These threads sleep instead,
and the caller does any share that no helper has started.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import scipy.linalg  # noqa: F401  The controller finds only the libraries that are loaded.
from threadpoolctl import ThreadpoolController

from nextview_models.shared_context import SharedContext

_BLAS = ThreadpoolController().select(user_api="blas")
CORES = max((library["num_threads"] for library in _BLAS.info()), default=1)

_helpers = ThreadPoolExecutor(max(CORES - 1, 1), "nextview-blas")

# The setting belongs to the process, so the last of several culls to end puts it back.
serial_blas = SharedContext(lambda: _BLAS.limit(limits=1)).hold


def share_out(work: Callable[[slice], None], shares: Sequence[slice]) -> None:
    offered = [(share, _helpers.submit(work, share)) for share in shares[1:]]
    work(shares[0])
    for share, offer in reversed(offered):
        if offer.cancel():
            work(share)
    for _, offer in offered:
        if not offer.cancelled():
            offer.result()
