"""What one cull, or one live state, may hold."""

from nextview_models.errors import InvalidInput

MAX_VIEWS = 10_000  # history included; a live set may hold this many alive views, and as many culled
MAX_TOTAL_LOSS_VIEWS = 4_000  # alive; this objective reads the whole matrix on every cull
MAX_FEATURE_VALUES = 100_000_000  # descriptor numbers or landmark observations, over all views


def check_size(field: str, views: int, values: int = 0, noun: str = "views, history included,") -> None:
    if views > MAX_VIEWS:
        raise InvalidInput(f"{field}: {views:,} {noun} are more than the limit of {MAX_VIEWS:,}")
    if values > MAX_FEATURE_VALUES:
        raise InvalidInput(
            f"{field}: {values:,} numbers in all are more than the limit of {MAX_FEATURE_VALUES:,}"
        )
