"""Runs a server of Prometheus's for a test, on the loopback address."""
from __future__ import annotations

import contextlib
import socket
import subprocess
import time
import urllib.request
from typing import Iterator


@contextlib.contextmanager
def serving(*command: str) -> Iterator[str]:
    """Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    server = subprocess.Popen([*command, f"--web.listen-address=127.0.0.1:{port}"])
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        assert server.poll() is None
        yield f"127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def node_exporter(directory: object) -> contextlib.AbstractContextManager[str]:
    return serving("prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
                   f"--collector.textfile.directory={directory}")


def fetch(address: str, path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return str(direct.open(f"http://{address}{path}", timeout=60).read().decode())
