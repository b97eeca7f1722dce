"""Image data sets and feature banks."""
