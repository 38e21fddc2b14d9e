"""Files that are either whole or as they were before."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from nextview_client.errors import InvalidRequest


def write_whole(path: Path, parts: Iterable[bytes]) -> None:
    target = path.resolve()  # a symbolic link stays one
    if target.exists() and not target.is_file():
        raise InvalidRequest(f"path: {str(path)!r} is there already, and is not a file")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
