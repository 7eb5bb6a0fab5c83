"""The per-frame code, which puts an aircraft's frames in order and segments them into episodes."""
