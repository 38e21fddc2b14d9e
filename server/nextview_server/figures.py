"""Saving a picture whole or not at all."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nextview_models.storage import write_whole


def save_figure(figure: Figure, path: Path, **options: Any) -> None:
    """In the format that the suffix names. `options` are those of Figure.savefig."""
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix.removeprefix(".") or None, **options)
    write_whole(path, content.getvalue())
