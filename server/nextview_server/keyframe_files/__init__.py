"""Keyframes as other programs save them."""
