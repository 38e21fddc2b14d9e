"""The parts of an evaluation. Each module's `measure` adds one scene's results to a tally."""
