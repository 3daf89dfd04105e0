"""Counts and study design: what is done to a table before a method sees it, beyond scaling."""
