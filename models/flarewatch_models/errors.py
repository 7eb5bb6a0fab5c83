"""The models' error type, whose message is shown to the user as it is."""


class ModelError(Exception):
    """A saved model that is missing, corrupt, or made for other features."""
