"""Importers that convert an ADNI, OASIS or BIDS dataset to a sample sheet."""
