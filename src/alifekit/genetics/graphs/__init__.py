"""Genomes that describe the graph of a recurrent network."""
