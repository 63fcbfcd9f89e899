"""Jobs from raw scans to maps, quality control and atlases."""
