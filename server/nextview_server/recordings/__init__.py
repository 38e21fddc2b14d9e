"""Recorded scans: reading them, and what `nextview plan` makes of them."""
