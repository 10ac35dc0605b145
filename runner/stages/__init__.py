"""One file for each stage. `order.py` lists them, and `stage.py` says what one is."""
