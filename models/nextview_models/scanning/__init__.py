"""What a scan needs around the scores: its target, candidates, a route, and the mesh at the end."""
