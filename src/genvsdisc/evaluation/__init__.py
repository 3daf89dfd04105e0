"""The metrics of one fit."""
