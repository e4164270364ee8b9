"""Brains: the network of lobes, and the random and scripted controls."""
