"""Geometry, mapping, networks, culling, simulation and training. Nothing here knows of gRPC.

Shape letters: B states in a batch, N candidates, K anchors, M directions, R reachable poses,
S surface samples, P poses of a simulated scene, C channels.
"""

from nextview_models.kernel_cache import ensure_kernel_cache

ensure_kernel_cache()  # before any module of this package defines a kernel
