"""Sufficient dimension reduction for a binary response."""
