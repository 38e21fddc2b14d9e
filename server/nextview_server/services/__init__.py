"""The handlers of the RPCs. Each reads as decode, call, encode."""
