"""The user's own study."""
