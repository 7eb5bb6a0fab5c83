"""The error response of the API."""

from flarewatch.errors import FlarewatchError


class ApiError(FlarewatchError):
    """A refused request. Its message goes to the caller, so it never quotes a record."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}
