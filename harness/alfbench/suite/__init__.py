"""Suite files: read with their line numbers, and validated before any work."""
