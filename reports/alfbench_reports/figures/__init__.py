"""Figures, each about one column of a paper wide, so that it also fits a phone."""
