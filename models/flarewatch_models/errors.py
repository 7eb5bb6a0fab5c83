"""Errors whose message is all that a user needs."""


class ModelError(Exception):
    """A saved model that is missing, corrupt, or made for other features."""
