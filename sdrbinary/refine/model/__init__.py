"""One model, a dimension with a set of terms and a link: its likelihood, its prior and its fit."""
