"""Populations: how to draw from them, and their true parameters."""
