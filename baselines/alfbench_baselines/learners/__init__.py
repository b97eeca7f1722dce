"""Heads, and the learners built on them."""
