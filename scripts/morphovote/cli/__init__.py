"""The `morphovote` command."""
