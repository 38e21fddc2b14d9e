"""From observations to the lattices that the network reads."""
