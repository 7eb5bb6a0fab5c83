"""The defences against cross-site requests, DNS rebinding and script injection."""

import socket
from ipaddress import ip_address

from aiohttp import web
from yarl import URL

from flarewatch.dashboard.errors import ApiError

# Plotly adds empty style elements, and fills them through the DOM. This is the hash of nothing.
_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Server": "Flarewatch",
}


class CrossSiteGuard:
    """The check of each request's Host and Origin headers."""

    def __init__(self, hosts: str, has_users: bool) -> None:
        self._has_users = has_users
        self._names = {"localhost", *(_host(each) for each in hosts.replace(",", " ").split())}
        self._names |= {socket.gethostname().lower()} if has_users else set()

    def check(self, request: web.Request) -> None:
        """Refuse a request from another site. With DNS rebinding, its Host header gives it away."""
        host = request.headers.get("Host", "")
        if not self._is_known(_host(host)):
            advice = "add it to the `hosts` setting, with a users file"
            raise ApiError(421, f"the dashboard does not answer to that host name: {advice}")
        if not request.path.startswith("/api/"):
            return
        origin = request.headers.get("Origin")
        is_foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        if is_foreign or request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            raise ApiError(403, "other sites may not call the dashboard")
        # A form cannot send this type, and a script on another site would have to ask first.
        if request.method == "POST" and request.content_type != "application/json":
            raise ApiError(415, "send JSON, with Content-Type: application/json")

    def _is_known(self, name: str) -> bool:
        try:
            return ip_address(name).is_loopback or self._has_users
        except ValueError:
            return bool(name) and name in self._names


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host(text: str) -> str:
    try:
        return (URL(text if "://" in text else f"http://{text}").host or "").lower()
    except ValueError:
        return ""
