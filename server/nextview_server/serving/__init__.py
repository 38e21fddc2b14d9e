"""The running server: its settings, its gRPC edge, its queues and its metrics."""
