"""Sweeps, races and searches. They say what is wanted, and `converge` brings it about."""
