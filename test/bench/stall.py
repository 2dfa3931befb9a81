"""Measures how long bytes wait in a FIFO while large windows close into three sinks."""

import concurrent.futures
import contextlib
import dataclasses
import fcntl
import http.client
import os
import pathlib
import socket
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterable

import readers
from workloads import Workload

WINDOWS = 3
PAUSE = 4.0  # seconds after each window
STATISTICS = 5  # points for each series
PIECE = 1 << 16  # bytes in one write
PERIOD = 0.003  # between small writes
GLANCE = 0.001  # between looks at the pipes


@dataclasses.dataclass(frozen=True)
class Stall:
    own: float  # the longest wait in the FIFO of the large windows, in seconds
    neighbour: float
    scraping: float  # in either, during a scrape of all the series
    missing: dict[str, int]  # points, by sink; negative if there were too many


class Probe:
    """Writes to a FIFO whenever it is empty, and notes how long the bytes stay there.

    A wait runs to the last look that found them unread, so that this process's own delays are not put down to
    the reader. With nothing else to write, it writes `filler` once a period.
    """

    def __init__(self, path: pathlib.Path, filler: bytes) -> None:
        self.fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        self.filler = filler
        self.backlog = memoryview(b"")
        self.written_at = 0.0
        self.longest = 0.0

    def close(self) -> None:
        os.close(self.fd)

    def unread(self) -> int:
        return struct.unpack("i", fcntl.ioctl(self.fd, termios.FIONREAD, bytes(4)))[0]

    def step(self) -> None:
        now = time.monotonic()
        if self.unread():
            self.longest = max(self.longest, now - self.written_at)
            assert self.longest < readers.DEADLINE, "a FIFO is no longer read"
        elif self.backlog or now - self.written_at >= PERIOD:
            written = os.write(self.fd, self.backlog[:PIECE] or self.filler)
            self.backlog = self.backlog[written:]
            self.written_at = time.monotonic()

    def take_longest(self) -> float:
        longest, self.longest = self.longest, 0.0
        return longest


def watch(probes: list[Probe], until: Callable[[], bool]) -> None:
    while not until():
        for probe in probes:
            probe.step()
        time.sleep(GLANCE)


def after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() >= end


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def scrape(port: int) -> bytes:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=readers.DEADLINE)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read()


def missing_from_page(page: bytes, workload: Workload) -> int:
    """A page shows each series once. Its counters tell whether every window was added."""
    samples = [line for line in page.splitlines() if line.startswith(b"m0")]
    counted = sum(float(line.rpartition(b"} ")[2].split()[0]) for line in samples if line.startswith(b"m0_total{"))
    return workload.rows * STATISTICS - len(samples) or int(counted != workload.total * WINDOWS)


def missing_from_lines(lines: Iterable[bytes], prefix: bytes, workload: Workload) -> int:
    return workload.rows * STATISTICS * WINDOWS - sum(line.startswith(prefix) for line in lines)


def measure(workload: Workload) -> Stall:
    """The workload goes into the FIFO m0. Between its windows m0 gets blank lines, and m1 gets a row all the time."""
    text = workload.path.read_bytes()
    with readers.fifos(2) as paths, tempfile.TemporaryFile() as wavefront, tempfile.TemporaryFile() as graphite:
        with contextlib.ExitStack() as stack:
            port = free_port()
            sinks = (
                f"--sink=wavefront://127.0.0.1:{stack.enter_context(readers.receiver(wavefront))}",
                f"--sink=graphite://127.0.0.1:{stack.enter_context(readers.receiver(graphite))}",
                f"--sink=prometheus://127.0.0.1:{port}",
            )
            process = stack.enter_context(readers.daemon(paths, subprocess.DEVNULL, *sinks, *workload.options))
            large = stack.enter_context(contextlib.closing(Probe(paths[0], b"\n")))
            small = stack.enter_context(contextlib.closing(Probe(paths[1], b"\nleft right 1\n\n")))
            probes = [large, small]

            for _ in range(WINDOWS):
                large.backlog = memoryview(text)
                watch(probes, lambda: not large.backlog)
                watch(probes, after(PAUSE))
                watch(probes, lambda: not large.unread())
            own, neighbour = large.take_longest(), small.take_longest()

            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                page = pool.submit(scrape, port)
                watch(probes, page.done)
            scraping = max(probe.take_longest() for probe in probes)

            unscraped, too_late = missing_from_page(page.result(), workload), after(readers.DEADLINE / 4)
            while unscraped and not too_late():  # the last window may still be going out
                unscraped = missing_from_page(scrape(port), workload)
            readers.stop(process)

        wavefront.seek(0)
        graphite.seek(0)
        missing = {
            "wavefront": missing_from_lines(wavefront, b"m0", workload),
            "graphite": missing_from_lines(graphite, b"h.m0", workload),
            "prometheus": unscraped,
        }
    return Stall(own, neighbour, scraping, missing)
