"""Networks of named lobes, in which every individual has its own weights."""
