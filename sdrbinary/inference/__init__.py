"""Errors, tests, effects, the ladle and the bootstrap, on arrays."""
