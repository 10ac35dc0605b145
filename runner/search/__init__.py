"""A sweep that proposes its own variants."""
