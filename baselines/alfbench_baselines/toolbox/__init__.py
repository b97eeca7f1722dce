"""Algorithms that several selectors share."""
