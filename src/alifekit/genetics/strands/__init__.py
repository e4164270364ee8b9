"""Genomes of one or two strands of genes, with dominance and crossover."""
