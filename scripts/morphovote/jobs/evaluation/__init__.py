"""Jobs from splits to predictions and metrics."""
