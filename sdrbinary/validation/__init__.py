"""How good a fit's risks are on rows that it was not trained on."""
