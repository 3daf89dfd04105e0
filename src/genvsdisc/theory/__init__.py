"""Losses, separability constants, premises and bounds."""
