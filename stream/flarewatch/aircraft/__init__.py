"""The flight monitor, which follows each aircraft from its frames, flight events and reviews."""
