"""Estimates taken one feature at a time, which the generative methods share."""
