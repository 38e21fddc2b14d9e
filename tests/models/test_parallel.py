import math
import multiprocessing
import signal
import time

import pytest

from nextview_models.parallel import map_in_processes


def test_results_come_in_order_and_an_error_is_passed_on():
    results = map_in_processes(math.sqrt, [9, 4, 1, -1], 2)
    assert [next(results) for _ in range(3)] == [3, 2, 1]
    with pytest.raises(ValueError):
        next(results)


def test_a_killed_worker_is_an_error_and_not_a_hang():
    with pytest.raises(ChildProcessError, match="killed"):
        list(map_in_processes(signal.raise_signal, [signal.SIGKILL] * 3, 2))


def test_workers_leave_ctrl_c_to_their_parent():
    assert list(map_in_processes(signal.raise_signal, [signal.SIGINT] * 2, 2)) == [None, None]
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())


def test_giving_up_ends_the_workers_in_mid_task():
    others = set(multiprocessing.active_children())
    results = map_in_processes(time.sleep, [0, *[3600] * 5], 2)
    next(results)
    results.close()
    assert set(multiprocessing.active_children()) <= others
