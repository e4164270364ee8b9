"""What networks are made of. Brains are built from these, and learners train them."""
