"""Turning a tape into machine code, and keeping that on disk."""
