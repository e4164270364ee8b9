"""Geometries: worlds of cells."""
