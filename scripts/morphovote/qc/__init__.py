"""Quality control of scans, sample sheets and feature tables."""
