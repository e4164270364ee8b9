"""Ready-made senses, with the actions and processes that give them something to sense."""
