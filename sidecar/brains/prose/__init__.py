"""The part of a brain that the model writes."""
