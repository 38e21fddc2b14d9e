"""The state encoder, the candidate readout, lookahead and the heads."""
