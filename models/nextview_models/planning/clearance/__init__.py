"""Which candidates are too near a seen obstacle, behind one, or in space that nothing has seen."""

from nextview_models.planning.clearance.check import ObstacleCheck, check_obstacles
from nextview_models.planning.clearance.obstacle_map import ObstacleMap

__all__ = ["ObstacleCheck", "ObstacleMap", "check_obstacles"]
