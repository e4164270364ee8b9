"""Genomes that are programs or rules."""
