"""Which features and edges differ between a table's classes."""
