"""Running one job, and following a run."""
