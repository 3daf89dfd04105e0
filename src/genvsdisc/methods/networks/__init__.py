"""Covariances, precisions and rules, which the network methods share."""
