"""Working out which cells are due, and packing them into jobs."""
