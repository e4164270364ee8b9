"""Every file format: how values are encoded, written safely, read back and migrated."""
