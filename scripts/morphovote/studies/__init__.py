"""The studies and their methods."""
