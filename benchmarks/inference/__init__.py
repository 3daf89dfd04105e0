"""The level, power and coverage of the tests and intervals of docs/inference.md."""
