"""Errors whose message is all that a user needs: commands print it as one line."""


class FlarewatchError(Exception):
    """A problem with a file, a setting or a server, which the user can put right."""


class BadRecordError(FlarewatchError):
    """An input record that cannot be used. It is rejected, and the rest carry on."""


class LateFrameError(BadRecordError):
    """A valid frame that arrived too late to be put in order."""


class LostCheckpointError(FlarewatchError):
    """A checkpoint that is missing or unusable."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}: stop the workers and run `flarewatch recover`")


class UnreachableError(FlarewatchError):
    """Kafka or Redis cannot be reached. A worker that is already running waits for it."""
