"""Errors of one fit, and statistics over many."""
