"""Affine and deformable registration."""
