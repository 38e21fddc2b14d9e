"""The gRPC service and the `nextview` command."""
