"""Observe, decide, apply. `run.py` tells the story."""
