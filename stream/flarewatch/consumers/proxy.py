"""The HTTP proxy for a webhook URL, from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.

aiohttp's `trust_env` is not used, as it would also send a receiver the passwords in `~/.netrc`.
"""

import urllib.request
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from flarewatch.dashboard.access.cross_site import is_loopback
from flarewatch.errors import FlarewatchError


def proxy_for(url: URL) -> URL | None:
    """The proxy, or None to connect directly. No error quotes it, as it can hold a password."""
    variables, host = urllib.request.getproxies_environment(), url.host or ""
    text = variables.get(url.scheme, "").strip()
    # Plain HTTP is allowed on loopback only because it does not leave the machine.
    is_local = url.scheme == "http" and is_loopback(host)
    no_proxy = variables.get("no", "").lower().replace(",", " ").split()
    if not text or is_local or any(_covers(entry, url) for entry in no_proxy):
        return None
    with suppress(ValueError):
        proxy = URL(text if "://" in text else f"http://{text}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise FlarewatchError(f"{url.scheme.upper()}_PROXY must be like http://proxy.example.org:3128")


def _covers(entry: str, url: URL) -> bool:
    """Whether an entry of `NO_PROXY` covers a URL: `*`, a network, or a domain with any port."""
    host = url.host or ""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    suffix = "." + entry.lstrip("*.")
    return entry == "*" or any(f".{name}".endswith(suffix) for name in (host, f"{host}:{url.port}"))
