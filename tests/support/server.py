"""A loopback file server that can be slow, forgetful or broken on request."""

import contextlib
import os
import re
import ssl
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BLOCK = 256 << 10


class Pace:
    """A link of so many bytes per second."""

    def __init__(self, rate):
        self.rate, self.free_at, self.lock = rate, 0.0, threading.Lock()

    def wait(self, size):
        with self.lock:
            self.free_at = max(self.free_at, time.monotonic() - 0.01) + size / self.rate
            until = self.free_at
        time.sleep(max(0, until - time.monotonic()))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": 0, **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        return True

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        server = self.server
        self.name = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)
        self.is_file = self.name.endswith((".whl", ".gz"))
        server.requests.append((self.name, dict(self.headers), time.monotonic()))
        time.sleep(server.latency)
        if server.intercept and server.intercept(self):
            return
        path = server.root / self.name.lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            self.reply(server.absent)
            return
        with path.open("rb") as file, contextlib.suppress(OSError):
            self.send_file(file)

    def send_file(self, file):
        server, status = self.server, os.fstat(file.fileno())
        start, end, size = 0, status.st_size, status.st_size
        headers = {"Content_Type": "application/octet-stream" if self.is_file else "text/html"}
        headers["ETag"] = f'"{status.st_mtime_ns}"' if server.validators else None
        headers["Accept_Ranges"] = "bytes" if server.ranges else None
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")) if server.ranges else None
        if wanted:
            first, last = wanted.groups()
            start = int(first) if first else max(0, size - int(last))
            end = min(size, int(last) + 1) if first and last else size
            if start >= size:
                self.reply(416)
                return
            headers["Content_Range"] = f"bytes {start}-{end - 1}/{size}"
        self.close_connection |= not server.lengths
        self.reply(206 if wanted else 200, Content_Length=end - start if server.lengths else None, **headers)
        if self.is_file and server.cut_after is not None and end - start > server.cut_after:
            end, self.close_connection = start + server.cut_after, True
        pace = server.link or (Pace(server.rate) if server.rate else None)
        for offset in range(start, end if self.command == "GET" else 0, BLOCK if pace else 64 * BLOCK):
            count = min(BLOCK if pace else 64 * BLOCK, end - offset)
            if pace:
                pace.wait(count)
            self.connection.sendfile(file, offset, count)
            with server.lock:
                server.sent += count * self.is_file


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, root, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.requests, self.sent, self.lock = Path(root), [], 0, threading.Lock()
        self.ranges = self.validators = self.lengths = True
        self.absent, self.latency = 403, 0
        self.intercept = self.cut_after = self.rate = self.link = None
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        pass  # Clients are killed on purpose.

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
