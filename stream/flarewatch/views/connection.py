"""The connection to Redis."""

from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from flarewatch.errors import FlarewatchError
from flarewatch.settings import Settings


class Connection:
    """A Redis client that threads may share, and the `root` with which every key begins."""

    def __init__(self, settings: Settings) -> None:
        # redis-py types each reply as "this, or a promise of it", which no caller can use.
        self.redis: Any = _client(settings)
        self.root = f"{settings.prefix}flarewatch:"
        self.keep = settings.dashboard.keep_records

    def pipeline(self) -> Any:
        """One round trip, and no transaction."""
        return self.redis.pipeline(transaction=False)


def _client(settings: Settings) -> Redis:
    url = settings.redis if "://" in settings.redis else f"redis://{settings.redis}"
    options: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 5}
    if settings.redis_ca_file:
        if not url.startswith("rediss://"):
            raise FlarewatchError("redis_ca_file is set, so the Redis URL must begin rediss://")
        options["ssl_ca_certs"] = settings.redis_ca_file
    try:
        retry = Retry(NoBackoff(), 0)
        return Redis.from_url(url, password=settings.redis_password, retry=retry, **options)
    except ValueError:
        # The parser's own message can quote part of a password.
        raise FlarewatchError("bad Redis URL: write it as redis://HOST:PORT/DB") from None
