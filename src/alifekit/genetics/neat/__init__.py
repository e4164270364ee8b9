"""NEAT: genomes of weighted links, whose topology grows."""
