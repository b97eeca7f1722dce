"""Bounds: the only methods that receive hidden labels."""
