"""Summaries, notes and plots, drawn from plain records."""
