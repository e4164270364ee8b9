"""Watching a world: live in a browser, as a film, or as a page to share."""
