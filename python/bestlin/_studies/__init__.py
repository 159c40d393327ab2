"""Functions that fit many models and return one result."""
