"""Genes, and the genome made of strands of them."""
