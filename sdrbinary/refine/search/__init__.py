"""The search for the model with the highest criterion. Nothing here changes how models are ranked."""
