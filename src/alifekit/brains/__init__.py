"""Brains, by family, and the random and scripted controls."""
