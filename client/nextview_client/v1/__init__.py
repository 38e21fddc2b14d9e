"""Stubs generated from proto/nextview/v1 by proto/generate.py."""
