"""A proxy in front of the engine's socket, which a test can cut."""

import contextlib
import os
import select
import socket
import socketserver
import tempfile
import threading


class EngineProxy(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    refusing = False

    def __init__(self, path):
        super().__init__(path, _Relay)
        self.url = f"unix://{path}"
        self.open = set()

    def cut(self, for_good):
        self.refusing = for_good
        for connection in list(self.open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        engine = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
        self.server.open.add(self.request)
        with socket.socket(socket.AF_UNIX) as upstream, contextlib.suppress(OSError):
            upstream.connect(engine)
            other = {self.request: upstream, upstream: self.request}
            while not self.server.refusing:
                for end in select.select(other, [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)


@contextlib.contextmanager
def engine_proxy():
    with tempfile.TemporaryDirectory() as folder, EngineProxy(f"{folder}/engine") as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            proxy.cut(for_good=True)
