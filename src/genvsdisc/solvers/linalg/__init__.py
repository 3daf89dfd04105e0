"""Small lassos and matrix products, which the solvers share."""
