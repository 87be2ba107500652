"""The designs of the study of effects and tests, by what could mislead them."""
