#!/usr/bin/env python3
"""Shows that memory and descriptors stay flat while keys, writers, FIFOs, zones and a receiver come and go.

Linux only. FIFOMUX_BUILD names the build directory.
"""

import argparse
import collections
import gzip
import http.server
import json
import os
import pathlib
import statistics
import sys
import tempfile
import threading
import time
from typing import BinaryIO, NamedTuple

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))
from support import harness  # noqa: E402
from support import servers  # noqa: E402

KINDS = ("plain", "total", "window", "top", "histogram")
FIFOS_PER_KIND = 4
ROWS = 100
PASSING_FIFOS = 10
CYCLE = 60  # seconds; Graphite and HTTP are down for a sixth of each
SCRAPE_EVERY = 5
MOST_GROWTH_KIB = 1024  # the heap wanders by half of this; a few bytes kept for each key would pass it


class Sample(NamedTuple):
    resident_kib: int
    descriptors: int
    holder_descriptors: int


class Counter(harness.Receiver):
    """Counts lines instead of keeping them."""

    count = 0

    def gather(self, stream: BinaryIO) -> None:
        while data := stream.read1(1 << 16):
            self.count += data.count(b"\n")


class HttpHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "HttpCounter"

    def do_POST(self) -> None:
        lines = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))).count(b"\n")
        is_up = self.server.is_up
        self.server.count += lines * is_up
        self.send_response(202 if is_up else 503)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class HttpCounter(http.server.ThreadingHTTPServer):
    count = 0
    is_up = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), HttpHandler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


def sample(daemon: harness.Daemon) -> Sample:
    pages = int(pathlib.Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1])
    (holder,) = daemon.children()
    held = len(os.listdir(f"/proc/{holder}/fd"))
    return Sample(pages * os.sysconf("SC_PAGESIZE") // 1024, daemon.descriptors(), held)


def median(samples: list[Sample]) -> Sample:
    return Sample(*map(statistics.median_low, zip(*samples)))


def tick_text(kind: str, second: int) -> str:
    """Half of the keys of each block are new, and each is printed twice."""
    keys = [f"key{number}" for number in range(second * ROWS // 2, second * ROWS // 2 + ROWS)]
    if kind == "histogram":
        return "\n" + "".join(harness.quantize({1: 0, 2: 5, 4: 9, 8: 0}, key) for key in keys[:: ROWS // 10])
    return harness.block({key: second + place for place, key in enumerate(keys)})


def write_once(path: pathlib.Path, text: str) -> None:
    def attempt() -> int:
        try:
            return os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return 0

    fd = harness.wait_for(attempt, f"a reader on {path}")
    os.set_blocking(fd, True)
    with harness.Writer(fd) as writer:
        writer.write(text)


def scrape(port: int) -> str:
    status, text = servers.get(port, "/metrics")
    return text if status == 200 else ""


def start_daemon(scratch: pathlib.Path, sinks: list[str]) -> harness.Daemon:
    settings = {
        "inputs": [str(scratch / "in")],
        "sinks": sinks,
        "spool": str(scratch / "spool"),
        "hold": "1s",
        "self_metrics": "10s",
        "rules": [
            {"match": "total.*", "cumulative": True},
            {"match": "window.*", "interval": "5s", "stat": ["sum", "p99"]},
            {"match": "top.*", "top": 10},
            {"match": "histogram.*", "stat": ["count", "p99", "distribution"]},
        ],
    }
    (scratch / "fifomux.yaml").write_text(json.dumps(settings))
    notes = dict.fromkeys(("RUNTIME_DIRECTORY", "STATE_DIRECTORY"), str(scratch))
    daemon = harness.Daemon(["-c", scratch / "fifomux.yaml"], env=notes)
    daemon.log.wait_for_line("sending to")
    return daemon


def soak(scratch: pathlib.Path, seconds: int) -> list[Sample]:
    """Returns a sample for each second, and prints the median of each minute."""
    (scratch / "in").mkdir()
    steady = {scratch / "in" / f"{kind}.{number}": kind for kind in KINDS for number in range(FIFOS_PER_KIND)}
    for path in steady:
        os.mkfifo(path)
    wavefront, graphite = Counter().listen(), Counter().listen()
    posted, scrape_port = HttpCounter(), harness.free_port()
    sinks = [f"wavefront://{wavefront.address}?max_age=40s", f"graphite://{graphite.address}"]
    sinks += [f"wavefront+http://127.0.0.1:{posted.server_port}", f"prometheus://127.0.0.1:{scrape_port}?expire=1m"]
    daemon = start_daemon(scratch, sinks)
    passing: collections.deque[pathlib.Path] = collections.deque()
    samples = []
    began = time.monotonic()
    print(f"{'second':>6} {'resident KiB':>13} {'descriptors':>12} {'in holder':>10} {'points':>10}")
    try:
        for second in range(1, seconds + 1):
            for path, kind in steady.items():
                write_once(path, tick_text(kind, second))
            passing.append(scratch / "in" / f"zone{second}" / f"passing.{second}")
            passing[-1].parent.mkdir()
            os.mkfifo(passing[-1])
            write_once(passing[-1], tick_text("plain", second))
            if len(passing) > PASSING_FIFOS:
                passing[0].unlink()
                passing.popleft().parent.rmdir()
            if second % CYCLE == CYCLE // 2:
                graphite.close()
                posted.is_up = False
            elif second % CYCLE == CYCLE // 2 + CYCLE // 6:
                graphite = Counter(port=graphite.port).listen()
                posted.is_up = True
            if second % SCRAPE_EVERY == 0 and f'key="key{second * ROWS // 2}"' not in scrape(scrape_port):
                sys.exit(f"a scrape lacks the newest keys:\n{daemon.log.text()}")
            time.sleep(max(0.0, began + second - time.monotonic()))
            samples.append(sample(daemon))
            if second % CYCLE == 0:
                kib, own, held = median(samples[-CYCLE:])
                print(f"{second:6} {kib:13} {own:12} {held:10} {wavefront.count:10}", flush=True)
    finally:
        status = daemon.stop()
    fewest = min(wavefront.count, posted.count)
    if status != 0 or daemon.log.matching("dropped") or fewest < seconds * ROWS * FIFOS_PER_KIND:
        sys.exit(f"the daemon did not deliver (exit status {status}):\n{daemon.log.text()}")
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10, help="at least 8 (default: 10)")
    minutes = parser.parse_args().minutes
    if minutes < 8:
        parser.error("--minutes must be at least 8")
    with tempfile.TemporaryDirectory(prefix="fifomux-soak-") as scratch:
        samples = soak(pathlib.Path(scratch), minutes * CYCLE)

    # The heap takes a few outages and resend windows to reach its size. Together they repeat every two minutes.
    early, late = median(samples[4 * CYCLE : 6 * CYCLE]), median(samples[-2 * CYCLE :])
    flat = True
    for field, before, after, allowed in zip(Sample._fields, early, late, (MOST_GROWTH_KIB, 0, 0)):
        flat &= after - before <= allowed
        print(f"{field}: {before} in minutes 5 and 6, {after} in the last two; may grow by {allowed}")
    print("flat" if flat else "NOT FLAT")
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
