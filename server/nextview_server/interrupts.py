"""Ctrl-C ends a command promptly, and without a traceback."""

import atexit
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_INTERRUPTED = 128 + signal.SIGINT  # the exit status that shells expect
_GRACE_S = 2
_STDERR = 2


@contextmanager
def quiet_ctrl_c() -> Iterator[None]:
    """For the main thread of a command. Outputs are written whole, so it may stop anywhere."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        # What fails from here on, in any thread or library, fails because of the interruption.
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
        # Tidying up may wait for a compiler, and a callback from C may swallow the exception.
        signal.signal(signal.SIGALRM, lambda *_: os._exit(_INTERRUPTED))
        signal.alarm(_GRACE_S)
        atexit.register(signal.alarm, 0)  # after that Python drops its handlers, and the alarm would kill it
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is in a script's background job
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if interrupted:
            sys.exit(_INTERRUPTED)
