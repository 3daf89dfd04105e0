"""Turning one table into a study."""
