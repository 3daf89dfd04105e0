"""What users may write, and the errors that refuse it: a cache key holds these values and never this code."""
