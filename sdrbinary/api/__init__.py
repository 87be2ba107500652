"""The entry points, and the results that they return."""
