"""Opening what users bring: checkpoints, genomes, maps, ranges and scenario files."""
