"""Plots. Each is a record of arrays and text, which R draws too, and whose `plot` draws it on some axes."""
