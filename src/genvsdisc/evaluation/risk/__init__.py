"""A rule's 0-1 error under a model, exact or simulated."""
