"""Evolution by generations: trials, selection, species, and outside optimisers."""
