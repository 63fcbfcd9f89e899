"""Statistical primitives: intervals, influence functions and calibration."""
