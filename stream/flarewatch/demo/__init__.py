"""Throw-away servers on loopback, for the demo and the tests."""
