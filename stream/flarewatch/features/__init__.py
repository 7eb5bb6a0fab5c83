"""One folder for each feature. `engine/registry.py` lists them."""
