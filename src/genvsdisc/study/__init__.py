"""From a config to published files, computing only what the cache lacks."""
