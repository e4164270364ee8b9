"""Reading and writing files without losing any. It knows plain data, and no plugin."""
