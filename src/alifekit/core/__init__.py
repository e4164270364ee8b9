"""The core: what a plugin is, where individuals are stored, and how a tick runs.

Start at `world.py`, the public face, and at `engine/tick.py`. docs/architecture.md is the map.
"""
