"""Genomes, by family, and evolution by generations."""
