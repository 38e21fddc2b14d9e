"""From a query to its answer: masks, cached states, the forward pass and the choice of rows."""
