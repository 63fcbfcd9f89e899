"""Saved models: their format, and prediction with them."""
