"""Config, plan, store, provenance and the four stages."""
