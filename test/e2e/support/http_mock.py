"""A receiver of HTTP posts on loopback, which answers as a test tells it to."""

import collections
import gzip
import http.server
import ssl
import subprocess
import threading

from support import harness, push_wire

Request = collections.namedtuple("Request", "path headers body status")

HANG_UP = "hang up"  # in place of a status: the request is read, and its answer lost
CONTINUE_AND_HANG_UP = "continue"
DECODERS = {"gzip": gzip.decompress, "snappy": push_wire.unsnappy, None: bytes}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = DECODERS[self.headers["Content-Encoding"]](self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, self.headers, body, None)
        answer = self.server.answer(request)
        # A careless server quotes the credentials, which must go no further.
        quotation = f"you sent {self.headers['Authorization']}{self.headers.get('X-Scope-OrgID', '')}".encode()
        if not isinstance(answer, tuple):
            answer = answer, b"" if answer in (200, 204) else quotation
        status, reply, *content_type = answer
        self.server.requests.append(request._replace(status=status))
        if status == CONTINUE_AND_HANG_UP:
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        if status in (HANG_UP, CONTINUE_AND_HANG_UP):
            self.close_connection = True
            return
        self.send_response(status)
        if status == 429 and self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        if 300 <= status < 400:
            self.send_header("Location", "/elsewhere")
        for each in content_type:
            self.send_header("Content-Type", each)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def do_CONNECT(self):
        """As a proxy that refuses."""
        self.server.requests.append(Request("CONNECT", self.headers, b"", 403))
        self.send_error(403)

    def log_message(self, *_):
        pass


class Mock(http.server.ThreadingHTTPServer):
    """Gives each request what answer(request) returns: a status, or that, a body and perhaps its type."""

    def __init__(self, test, answer, certificate=None, port=0, client_certificate=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.answer, self.requests, self.retry_after = answer, [], None
        self.address = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            if client_certificate:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        test.addCleanup(self.close)

    def handle_error(self, *_):
        """Refused handshakes are expected, and any other fault shows as a missing request."""

    def close(self):
        self.shutdown()
        self.server_close()

    def taken_requests(self):
        return [request for request in list(self.requests) if request.status in range(200, 300)]


def first(*answers, then):
    """Gives these answers in turn."""
    rest = iter(answers)
    return lambda request: next(rest, then)


def refusing(answer, then=200):
    """Gives this answer to any request that is not empty."""
    return lambda request: answer if request.body else then


def make_certificate(test, name="server", address="IP:127.0.0.1"):
    """Signed by itself. Its key lies beside it."""
    test.need_program("openssl")
    path = test.dir / f"{name}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2".split()
    command += [
        "-subj",
        f"/CN={name}",
        "-addext",
        f"subjectAltName={address}",
        "-out",
        path,
        "-keyout",
        path.with_suffix(".key"),
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=harness.DEADLINE)
    return path
