"""Runs `flarewatch dashboard`, and calls it."""

import json
import os
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from flarewatch.demo.process import stop
from tests.support.commands import COMMAND


@contextmanager
def running_dashboard(settings, *flags, port=0):
    """Yields its address. It must stop cleanly, and log nothing."""
    command = [*COMMAND, "dashboard", "--listen", f"127.0.0.1:{port}", *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | settings.as_variables(), **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Dashboard: "), process.stderr.read()
            yield line.split()[1]
        finally:
            stop(process)
        assert (process.returncode, process.stderr.read()) == (0, "")


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class ApiClient:
    def __init__(self, url, token=None):
        self.url = url
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def open(self, path, body=None, method=None, **headers):
        """With a body it is a POST of JSON. `Content_Type` stands for Content-Type."""
        sent = self.headers | {"Content-Type": "application/json"}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        data = None if body is None else json.dumps(body)
        connection.request(method or ("POST" if data else "GET"), path, data, sent)
        return connection.getresponse()

    def __call__(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            return Reply(response.status, dict(response.headers), response.read().decode())


def next_event(response, *names):
    """The fields of the next Server-Sent Event with one of these names; None at the end."""
    fields = {}
    for line in response:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        if name:
            fields[name] = value
        elif fields.get("event") in names:
            return fields | {"data": json.loads(fields["data"])}
        else:
            fields = {}
    return None
