"""What a variable does to the risk: contrasts, mean risks, marginal effects, and their pooling."""
