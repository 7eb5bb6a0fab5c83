import base64
import select
import socket
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import trustme
from yarl import URL

from flarewatch.consumers.proxy import proxy_for
from flarewatch.errors import FlarewatchError
from tests.consumers.test_endpoint import post
from tests.support.receiver import Receiver

LOGIN = "ops:pr0xy"


class Tunnel(BaseHTTPRequestHandler):
    """A proxy that wants a password, and connects only to loopback."""

    def do_CONNECT(self):
        self.server.targets.append(self.path)
        expected = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
        is_allowed = self.headers["proxy-authorization"] == expected
        self.send_response(200 if is_allowed else 407)
        self.end_headers()
        if is_allowed:
            with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as far:
                peers = {far: self.connection, self.connection: far}
                while data := (source := select.select(peers, [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def test_an_alert_goes_through_https_proxy_unless_no_proxy_names_its_host(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    with Receiver(tls=tls) as receiver:
        with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
            proxy.targets, address = [], f"127.0.0.1:{proxy.server_port}"
            Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
            monkeypatch.setenv("HTTPS_PROXY", f"http://ops:wrong@{address}")
            assert post(receiver, ca_file=ca_file).reason == "the proxy answered with status 407"
            monkeypatch.setenv("HTTPS_PROXY", f"http://{LOGIN}@{address}")
            assert "TLS failed" in post(receiver).reason
            assert post(receiver, ca_file=ca_file) is None
            proxy.shutdown()
        assert proxy.targets == [f"127.0.0.1:{receiver.server_port}"] * 3
        assert post(receiver, ca_file=ca_file).reason == "cannot connect through the proxy"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert post(receiver, ca_file=ca_file) is None
    assert len(receiver.taken) == 2


@pytest.mark.parametrize(
    ("url", "no_proxy", "is_direct"),
    [
        ("https://ops.example", "", False),
        ("http://ops.example", "", False),
        ("https://ops.example.", "", False),
        ("http://localhost:8000", "", True),
        ("https://ops.example", "*", True),
        ("https://a.ops.example", "other.example, .OPS.example", True),
        ("https://ops.example", "ops.example:443", True),
        ("https://ops.example", "ops.example:8443", False),
        ("https://devops.example", "ops.example", False),
        ("https://192.0.2.7", "192.0.2.0/24", True),
        ("https://192.0.2.7", "192.0.2.70", False),
        ("https://[::1]", "::1", True),
    ],
)
def test_which_urls_bypass_the_proxy(monkeypatch, url, no_proxy, is_direct):
    for name in ("https_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(URL(url)) == (None if is_direct else URL("http://127.0.0.1:3128"))


@pytest.mark.parametrize("proxy", [f"socks5://{LOGIN}@127.0.0.1:1080", f"http://{LOGIN}"])
def test_an_unusable_proxy_is_refused_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    with pytest.raises(FlarewatchError, match="HTTPS_PROXY must be") as raised:
        proxy_for(URL("https://ops.example"))
    assert "pr0xy" not in str(raised.value)
