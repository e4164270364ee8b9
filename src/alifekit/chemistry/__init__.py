"""A biochemistry written in the genes, after the game Creatures (Grand, Cliff and Malhotra, 1997).

`genes` are what is inherited, and `text` reads them. A population's `Plan` gives each gene a place
in its columns, on which `kinetics` works. `ChemicalCreature` is the body that joins them.
"""
