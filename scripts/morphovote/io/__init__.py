"""File formats and text parsing."""
