"""The reports' prose."""
