"""The store of computed cells, and the keys that name them."""
