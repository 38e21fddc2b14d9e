"""Keeps work that is resumed from being mixed with other work."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nextview_models.errors import InvalidInput
from nextview_models.storage import write_whole


def claim_folder(manifest: Path, settings: Mapping[str, Any], work: str) -> None:
    """Adds `settings` to the folder's manifest, and refuses a folder whose work was done with others.

    `work` is a glob of the files that hold finished work. Until there is one, any setting may change.
    """
    folder = manifest.parent
    folder.mkdir(parents=True, exist_ok=True)
    recorded = _read(manifest) if manifest.exists() else {}
    changed = [key for key, value in settings.items() if recorded.get(key, value) != value]
    if changed and any(folder.glob(work)):
        raise InvalidInput(
            f"{folder} was begun with other settings ({', '.join(changed)}): "
            f"choose a new folder, or give those in {manifest}"
        )
    if (claimed := recorded | dict(settings)) != recorded:
        write_whole(manifest, json.dumps(claimed, indent=1).encode())


def fingerprint(paths: Iterable[Path]) -> str:
    """Of the files' contents, in order. Moving or renaming them does not change it."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _read(manifest: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(manifest.read_bytes()))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{manifest} is damaged ({error}): restore it, or choose a new folder") from None
