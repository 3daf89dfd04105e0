"""Errors, messages and folder names. They decide no number, and so stay outside the cache keys."""
