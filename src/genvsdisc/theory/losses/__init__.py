"""The losses that the theorems speak of, each with its constants."""
