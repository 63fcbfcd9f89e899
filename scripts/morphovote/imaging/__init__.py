"""Image processing, from a T1 scan to its tissue maps."""
