"""The interfaces, the columns that store individuals, and the tick."""
