"""Child processes that listen on loopback and end with their parent's `with` block."""

import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from flarewatch.errors import FlarewatchError

LOOPBACK = "127.0.0.1"
_START_S = 90
_STOP_S = 45

Process = subprocess.Popen[bytes]


def free_port() -> int:
    """A free port. It is left in TIME_WAIT, so for a minute the system hands it to nobody else."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str], log: Path, env: Mapping[str, str] | None = None
) -> Iterator[Process]:
    """Run a command in its log's folder. Its standard input closes if this process dies.

    Ctrl-C does not reach it, so that servers outlive the workers that use them.
    """
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env=env,
            process_group=0,
        )
    with process:
        try:
            yield process
        finally:
            stop(process)


def stop(process: Process) -> None:
    process.terminate()
    try:
        process.wait(_STOP_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def check_alive(process: Process, name: str, log: Path) -> None:
    if process.poll() is not None:
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise FlarewatchError(f"{name} stopped unexpectedly: {last_line}")


def wait_for_port(process: Process, port: int, name: str, log: Path) -> None:
    deadline = time.monotonic() + _START_S
    while time.monotonic() < deadline:
        check_alive(process, name, log)
        try:
            socket.create_connection((LOOPBACK, port), timeout=1).close()
        except OSError:
            time.sleep(0.05)
        else:
            return
    raise FlarewatchError(f"{name} did not start within {_START_S} s")
