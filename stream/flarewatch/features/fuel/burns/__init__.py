"""Turns a track's fuel accounts into records, once for each flight."""
