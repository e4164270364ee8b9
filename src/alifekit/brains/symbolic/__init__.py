"""Brains that are written as text: programs, and classifier rules."""
