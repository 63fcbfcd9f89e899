"""Estimators with the scikit-learn interface, and their solvers."""
