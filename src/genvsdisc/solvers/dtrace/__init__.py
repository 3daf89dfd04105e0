"""The D-trace estimate of a difference between networks."""
