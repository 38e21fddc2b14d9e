"""`nextview bench`: a light, closed-loop load on any server, and what it measured."""
