"""Drawing and wording, with no statistics."""
