"""The HTTP client of one webhook endpoint. Neither its URL nor its responses are ever logged."""

import asyncio
import os
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple, Self

import aiohttp
from yarl import URL

from flarewatch.consumers.proxy import proxy_for
from flarewatch.consumers.signing import message_for, message_id, read_keys, signed_headers
from flarewatch.consumers.throttle import Throttle
from flarewatch.dashboard.access.cross_site import is_loopback
from flarewatch.errors import FlarewatchError
from flarewatch.records.outputs import Alert, encode
from flarewatch.settings.webhook import EndpointSettings, WebhookSettings

DEFAULT = "default"
GONE, RATE_LIMITED = HTTPStatus.GONE, HTTPStatus.TOO_MANY_REQUESTS
_MAX_OPEN_REQUESTS = 8


class Failure(NamedTuple):
    """A failed delivery attempt."""

    reason: str
    status: int | None = None
    """None if no answer came."""
    retry_after_s: float = 0.0
    """From the response's `Retry-After` header."""


class Endpoint:
    """A URL that takes signed alerts. Bad settings raise at once. Post inside `async with`."""

    def __init__(self, name: str, settings: EndpointSettings) -> None:
        self.name, self.settings = name, settings
        variable = "FLAREWATCH_WEBHOOK_SECRET" + ("" if name == DEFAULT else f"_{name.upper()}")
        self._url = self._check_url()
        self._proxy = proxy_for(self._url)
        self._keys = read_keys(settings.secret or os.environ.get(variable, ""))
        if not self._keys:
            raise self._error(
                f"needs `secret` or {variable}: whsec_, then 24 to 64 bytes in base64; "
                "`flarewatch webhook --new-secret` makes one"
            )
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise self._error(f"cannot use {settings.ca_file}: {error.strerror}") from None

    async def __aenter__(self) -> Self:
        self._open_requests = asyncio.Semaphore(_MAX_OPEN_REQUESTS)
        self._throttle = Throttle()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls),
            timeout=aiohttp.ClientTimeout(total=self.settings.timeout_s),
            headers={"content-type": "application/json", "user-agent": "flarewatch"},
            proxy=self._proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def post(self, alert: Alert) -> Failure | None:
        """Make one delivery attempt, as soon as the endpoint's rate limit allows."""
        async with self._open_requests:
            started_at = await self._throttle.wait()
            failure = await self._request(alert)
            if failure is None:
                self._throttle.speed_up(started_at)
            elif failure.status == RATE_LIMITED:
                self._throttle.slow_down(started_at, failure.retry_after_s)
            return failure

    async def _request(self, alert: Alert) -> Failure | None:
        """Send one request. The response's body is never read, so its size cannot matter."""
        body = encode(message_for(alert))
        headers = signed_headers(self._keys, message_id(alert), int(time.time()), body)
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status, retry_after = response.status, response.headers.get("retry-after", "")
        except TimeoutError:
            return Failure(f"no answer within {self.settings.timeout_s:g} s")
        except aiohttp.ClientSSLError:
            return Failure("TLS failed: check its certificate, or set `ca_file`")
        except aiohttp.ClientHttpProxyError as error:
            return Failure(f"the proxy answered with status {error.status}")
        except aiohttp.ClientConnectorError:
            return Failure("cannot connect" + (" through the proxy" if self._proxy else ""))
        except aiohttp.ClientError as error:
            return Failure(f"no valid response ({type(error).__name__})")
        if 200 <= status < 300:
            return None
        hint = ", and redirects are not followed" if 300 <= status < 400 else ""
        return Failure(f"status {status}{hint}", status, _parse_retry_after(retry_after))

    def _check_url(self) -> URL:
        url = URL()
        with suppress(ValueError):
            url = URL((self.settings.url or "").strip())
        if url.scheme not in ("http", "https") or not url.host:
            raise self._error("needs a `url` such as https://example.org/alerts")
        if url.scheme == "http" and not (self.settings.allow_http or is_loopback(url.host)):
            raise self._error("would send tails in the clear: use https, or set `allow_http`")
        return url

    def _error(self, problem: str) -> FlarewatchError:
        return FlarewatchError(f"the webhook endpoint `{self.name}` {problem}")


def load_endpoints(settings: WebhookSettings, only: list[str] | None = None) -> list[Endpoint]:
    named = dict(settings.endpoints)
    if settings.url is not None and named.setdefault(DEFAULT, settings) is not settings:
        raise FlarewatchError(f"`[webhook] url` is the endpoint `{DEFAULT}`: rename the other one")
    if not named:
        raise FlarewatchError("no webhook endpoint: set FLAREWATCH_WEBHOOK_URL, or give --url")
    if unknown := set(only or ()) - named.keys():
        raise FlarewatchError(f"no endpoint {min(unknown)!a}: there is {', '.join(named)}")
    return [Endpoint(name, each) for name, each in named.items() if not only or name in only]


def _parse_retry_after(retry_after: str) -> float:
    """The seconds to wait, from a header that holds seconds or a date."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
