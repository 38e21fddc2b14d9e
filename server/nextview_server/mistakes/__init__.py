"""The usual mistakes of convention, which would otherwise give confident nonsense.

A call is refused only when its data make little sense as given, and good sense once the mistake is undone.
Being unusual is never enough: the target may be unseen, and the camera may be rolled or look straight down.
"""

from nextview_server.mistakes.candidates import check_candidates
from nextview_server.mistakes.observations import check_observations, check_target

__all__ = ["check_candidates", "check_observations", "check_target"]
