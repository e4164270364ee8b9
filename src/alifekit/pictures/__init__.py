"""A world as shapes on a page, and those shapes as pixels or text."""
