"""Metrics and hypothesis tests, computed from tables of predictions."""
