"""Files that are either whole or absent, however the writer dies."""

import errno
import os
import secrets
import shutil
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """If this fails, the file that was at `path` is as it was, and the OSError names `path`."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device, such as /dev/stdout, must not be replaced
        else:
            _replace(path.resolve(), content)  # a symbolic link stays one
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(path: Path, content: bytes) -> None:
    # A rename needs leave to write in the folder only, so it would overwrite a file that was made read-only.
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
