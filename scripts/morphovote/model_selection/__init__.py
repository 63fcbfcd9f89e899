"""Splits, the inner search and the outer cross-validation loop."""
