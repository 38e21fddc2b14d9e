"""Keeps work that is resumed from being mixed with other work."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nextview_models.errors import InvalidInput
from nextview_models.storage import write_whole


def claim_folder(manifest: Path, settings: Mapping[str, Any]) -> None:
    """Records `settings` in a new folder, and refuses a folder that was begun with others."""
    manifest.parent.mkdir(parents=True, exist_ok=True)
    if not manifest.exists():
        write_whole(manifest, json.dumps(settings, indent=1).encode())
    changed = [key for key, value in json.loads(manifest.read_text()).items() if settings.get(key) != value]
    if changed:
        raise InvalidInput(
            f"{manifest.parent} was begun with other settings ({', '.join(changed)}): choose a new folder"
        )
