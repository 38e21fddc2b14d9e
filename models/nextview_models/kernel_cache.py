"""A place for numba's compiled kernels when the installation and the home folder are read-only."""

import os
import stat
import tempfile
from pathlib import Path

_SHARED_MEMORY = "/dev/shm"  # writable even in a container with a read-only root


def ensure_kernel_cache() -> None:
    """numba refuses to define a cached kernel unless it can write to one of the places that it tries."""
    user_cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    tried = os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).with_name("__pycache__"), f"{user_cache}/numba"
    if any(folder and _can_write(folder) for folder in tried):
        return
    import numba  # only here, so that `nextview --help` does not wait for it

    os.environ["NUMBA_CACHE_DIR"] = str(_private_folder())  # worker processes inherit it
    numba.config.reload_config()


def _can_write(folder: str | Path) -> bool:
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _private_folder() -> Path:
    """The same from run to run, unless another user could write to it: numba runs what it finds there."""
    try:
        parent = tempfile.gettempdir()
    except FileNotFoundError:
        parent = _SHARED_MEMORY
    folder = Path(parent, f"nextview-kernels-{os.getuid()}")
    try:
        folder.mkdir(stat.S_IRWXU)
    except FileExistsError:
        found = folder.lstat()
        if found.st_uid != os.getuid() or stat.filemode(found.st_mode) != "drwx------":
            return Path(tempfile.mkdtemp(prefix="nextview-kernels-", dir=parent))
    return folder
