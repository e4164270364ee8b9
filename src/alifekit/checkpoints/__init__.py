"""A world, whole, in one file."""
