"""Fit to some samples, predict the others, and say how well that went."""
