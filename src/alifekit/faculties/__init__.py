"""Richer senses and memories. Like the scenarios, they use only what a third party could."""
