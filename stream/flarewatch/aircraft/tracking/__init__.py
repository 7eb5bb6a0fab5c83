"""The per-frame code: it puts an aircraft's frames in order, and cuts episodes out of them."""
