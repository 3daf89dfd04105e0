"""The workflow from Python: run it, and open what it published."""
