"""A checkpoint beside classical planners and the oracle, on simulated scenes."""
