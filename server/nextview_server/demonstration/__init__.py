"""What `nextview demo` does: a simulated scan through gRPC, beside ray casting."""
