"""Procedural scenes, a depth sensor and the oracle. Serving imports nothing from here."""
