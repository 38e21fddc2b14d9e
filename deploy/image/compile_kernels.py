"""Starts a server and stops it, which leaves its compiled kernels in numba's cache."""

from nextview_server.embedded import local_server

with local_server(device="cpu"):
    pass
