"""Linking a compiled tick to one world, running it, and checking it against NumPy."""
