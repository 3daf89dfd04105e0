"""Our solvers beside their fastest peers: ``python -m benchmarks.solvers``."""
