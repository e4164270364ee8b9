"""What a population geneticist measures: diversity, structure, linkage and kinship."""
