"""Results as sentences and as tables for a page or a paper."""
