"""`git http-backend` over HTTPS on loopback, with a delay added to each request."""

import os
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener


class Server(ThreadingHTTPServer):
    """Keeps its requests, and the sizes of their answers."""

    daemon_threads = True
    # With the default of five, more connections at once would be dropped, and wait for a second.
    request_queue_size = 128

    def __init__(self, root: Path, delay: float, scratch: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.delay = root, delay
        self.answers: list[int] = []
        self.requests: list[Request] = []
        self.authority, self.context = certify(scratch)
        self.url = f"https://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def time_again(self) -> float:
        """Sends its last requests at once, from a client that does nothing with the answers."""
        trust = ssl.create_default_context(cafile=self.authority)
        client = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))
        requests, started = list(self.requests), time.perf_counter()
        with ThreadPoolExecutor(len(requests)) as threads:
            list(threads.map(lambda request: client.open(request).read(), requests))
        return time.perf_counter() - started

    def get_request(self) -> tuple[socket.socket, tuple[str, int]]:
        plain, address = super().get_request()
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # The handshake happens in the connection's own thread.
        secure = self.context.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
        return secure, address

    def handle_error(self, *_: object) -> None:
        """A client that hangs up is no news."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def body(self) -> bytes:
        if not self.headers.get("Transfer-Encoding"):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while length := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(length + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_POST(self) -> None:
        body, (path, _, query) = self.body(), self.path.partition("?")
        self.server.requests.append(Request(self.server.url + self.path, body, dict(self.headers)))
        time.sleep(self.server.delay)
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_CONFIG_PARAMETERS": "'uploadpack.allowFilter=1' 'uploadpack.allowAnySHA1InWant=1'",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        backend = ["git", "http-backend"]
        output = subprocess.run(backend, input=body, env=environment, capture_output=True).stdout
        head, _, answer = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in {**headers, "Content-Length": str(len(answer))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.server.answers.append(len(answer))
        self.wfile.write(answer)

    do_GET = do_POST

    def log_message(self, format: str, *args: object) -> None:
        pass


def certify(scratch: Path) -> tuple[Path, ssl.SSLContext]:
    """A new authority's certificate, and a server context that it vouches for."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for command in (
        f"{new} -subj /CN=bench -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=127.0.0.1 -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(command.split(), cwd=scratch, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(scratch / "host.pem", scratch / "host.key")
    return scratch / "ca.pem", context
