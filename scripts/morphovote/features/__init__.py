"""From maps to feature vectors."""
