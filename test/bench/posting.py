"""Runs a file into one HTTP sink, whose receiver takes every request and keeps nothing."""

import http.server
import re
import subprocess
import tempfile
import threading

import readers
from readers import Cost
from workloads import Workload


class Discarder(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def post(workload: Workload, scheme: str) -> Cost:
    """Fails unless every row gives at least one point, and every point is taken."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Discarder) as server, tempfile.TemporaryDirectory() as notes:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        sink = f"{scheme}://127.0.0.1:{server.server_port}"
        options = ["-v", "--source", "h", "--name", "m", "--clock", "input", "--sink", sink, *workload.options]
        command = [str(readers.FIFOMUX), *options, str(workload.path)]
        env = dict.fromkeys(("RUNTIME_DIRECTORY", "STATE_DIRECTORY"), notes)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
            assert process.stderr
            log = process.stderr.read()
            cpu = readers.reap(process)
        server.shutdown()
    counts = re.search(r"(\d+) points produced, \1 sent, 0 dropped", log)
    assert counts and int(counts[1]) >= workload.rows, log
    return Cost(cpu)
