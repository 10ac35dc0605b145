"""Whether a model fits some GPUs, and how much room that leaves for its cache."""
