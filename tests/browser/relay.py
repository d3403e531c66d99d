"""A network between the browser and our server on 127.0.0.1, which a test can cut."""

import socket
import threading
from contextlib import contextmanager, suppress


class Relay:
    def __init__(self, server):
        self._target, self._open, self._is_cut = ("127.0.0.1", server.port), set(), False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                try:
                    if self._is_cut:
                        raise ConnectionRefusedError
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                for source, sink in ((near, far), (far, near)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._open.add(source)
                    threading.Thread(target=self._pass_on, args=[source, sink], daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while chunk := source.recv(2**16):
                sink.sendall(chunk)
        _shut(sink)
        self._open.discard(source)
        source.close()

    @contextmanager
    def cut(self):
        self._is_cut = True
        for connection in list(self._open):
            _shut(connection)
        try:
            yield
        finally:
            self._is_cut = False

    def close(self):
        _shut(self._listener)
        self._listener.close()


def _shut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
