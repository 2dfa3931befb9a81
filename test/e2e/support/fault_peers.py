"""The writers and receivers of the fault suite. One thread runs them all."""

import collections
import dataclasses
import fcntl
import gzip
import os
import pathlib
import re
import socket
import struct
import termios
import time

from support import harness, push_wire, spool_files

F_SETPIPE_SZ = 1031
SMALLEST_PIPE = 16 * 1024  # that of illumos
SLOW_READ, SLOW_READ_EVERY = 500, 0.05  # half of what the tracers bring about


@dataclasses.dataclass(eq=False)
class Row:
    """One numbered point, and its place among the bytes of its FIFO."""

    fifo: str
    number: int
    is_distribution: bool
    start: int
    end: int
    written_at: float = None
    seen_at: float = None  # on any sink, so it had been produced by then
    stamp: int = None
    run: int = None  # of the daemon, in which standard output showed it

    @property
    def name(self):
        return f"{self.fifo}.n{self.number}" + (".distribution" if self.is_distribution else "")

    @property
    def value(self):
        return 1_000_003 + self.number * 7919


class Tracer:
    """Prints numbered rows, or histograms, into a FIFO that it opens once."""

    def __init__(self, path, fd, rows, is_distribution):
        self.name, self.fd, self.all_rows, self.is_distribution = path.name, fd, rows, is_distribution
        os.set_blocking(fd, False)
        fcntl.fcntl(fd, F_SETPIPE_SZ, SMALLEST_PIPE)
        self.rows = []
        self.whole_rows = 0
        self.written = 0
        self.unwritten = ""

    def print_block(self, count):
        self.unwritten += "\n" if self.is_distribution else ""
        for _ in range(count):
            row = Row(self.name, len(self.rows), self.is_distribution, self.written + len(self.unwritten), 0)
            key = f"n{row.number}"
            if self.is_distribution:
                self.unwritten += harness.quantize({1: 0, 2: row.value, 4: 0}, key)
            else:
                self.unwritten += f"  {key:<12} {row.value:16}\n"
            row.end = self.written + len(self.unwritten)
            self.rows.append(row)
            self.all_rows[row.name] = row
        self.unwritten += "" if self.is_distribution else "\n"

    def flush(self, keep=0):
        """Writes all but the last `keep` bytes. Fails where DTrace would abort or die."""
        text = self.unwritten[: len(self.unwritten) - keep]
        now = time.time()
        try:
            assert os.write(self.fd, text.encode()) == len(text), f"the writer of {self.name} was blocked"
        except OSError as error:
            raise AssertionError(f"the writer of {self.name} was blocked or killed: {error}") from None
        self.unwritten = self.unwritten[len(text) :]
        self.written += len(text)
        while self.whole_rows < len(self.rows) and self.rows[self.whole_rows].end <= self.written:
            self.rows[self.whole_rows].written_at = now
            self.whole_rows += 1

    def consumed(self):
        """How many bytes have been read from the pipe, ever."""
        return self.written - struct.unpack("i", fcntl.ioctl(self.fd, termios.FIONREAD, bytes(4)))[0]


class Connection:
    def __init__(self, accepted):
        self.socket = accepted
        self.socket.setblocking(False)
        self.data = b""
        self.ended = False

    def read(self, most=None):
        try:
            while data := self.socket.recv(most or 1 << 16):
                self.data += data
                if most:
                    return
        except BlockingIOError:
            return
        except ConnectionError:
            pass
        self.ended = True

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()


class Server:
    """Gives `account` the lines that arrive, and those that a reset destroys."""

    path = ""
    query = ""
    lines_in = staticmethod(spool_files.lines_in)

    def __init__(self, account):
        self.account = account
        self.connections = []
        self.stalled = False
        self.slow = False
        self.next_slow_read = 0
        # Keeps the port from other programs while nothing listens on it.
        self.reservation = self.bound_socket(0)
        self.port = self.reservation.getsockname()[1]
        self.listen()

    @staticmethod
    def bound_socket(port):
        bound = socket.socket()
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(("127.0.0.1", port))
        return bound

    def listen(self):
        self.listener = self.bound_socket(self.port)
        # Small buffers at both ends, so that a stall soon leaves the daemon in the middle of a line.
        self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
        self.listener.setblocking(False)
        self.listener.listen()

    def sockets(self):
        """Those to wait on."""
        if self.stalled or self.slow or not self.listener:
            return []
        return [self.listener] + [each.socket for each in self.connections if not each.ended]

    def read(self, most=None):
        try:
            while True:
                self.connections.append(Connection(self.listener.accept()[0]))
        except BlockingIOError:
            pass
        for connection in self.connections:
            connection.read(most)

    def read_at_own_pace(self):
        """Returns whether it did."""
        if self.stalled or not self.listener or (self.slow and time.monotonic() < self.next_slow_read):
            return False
        self.next_slow_read = time.monotonic() + SLOW_READ_EVERY
        self.read(SLOW_READ if self.slow else None)
        return True

    def pump(self):
        """Takes the connections in order, so that the order of arrival is the order of writing."""
        if not self.read_at_own_pace():
            return
        while self.connections:
            self.take(self.connections[0])
            if not self.connections[0].ended:
                break
            self.connections.pop(0).socket.close()

    def note_spool(self, killed_at):
        self.account.found_after_kill(spool_files.lines(self.spool), killed_at)

    def is_behind(self):
        return False

    def is_owed_bytes(self):
        sockets = (line.split() for line in pathlib.Path("/proc/net/tcp").read_text().splitlines()[1:])
        return any(each[2] == f"0100007F:{self.port:04X}" and int(each[4][:8], 16) for each in sockets)

    def cut(self, random, keep_listening):
        """Resets the open connections. The daemon must be paused, so that all it wrote can be seen."""
        harness.wait_for(lambda: self.read() or not self.is_owed_bytes(), "the bytes under way")
        self.read()
        for connection in self.connections:
            if connection.ended:
                self.take(connection)
            else:
                self.take_part(connection, random)
            connection.reset()
        self.connections.clear()
        self.stalled = False
        if not keep_listening:
            self.listener.close()
            self.listener = None

    def close(self):
        for each in [self.reservation, self.listener] + [each.socket for each in self.connections]:
            if each:
                each.close()


class LineServer(Server):
    def take(self, connection):
        *lines, connection.data = connection.data.split(b"\n")
        for line in lines:
            self.account.arrived(line.decode())

    def take_part(self, connection, random):
        taken = connection.data.count(b"\n", 0, random.randint(0, len(connection.data)))
        *lines, _ = connection.data.decode().split("\n")
        for line in lines[:taken]:
            self.account.arrived(line)
        for line in lines[taken:]:
            self.account.destroyed(line)


class HttpServer(Server):
    def pump(self):
        # libcurl leaves one connection idle while it uses another.
        if not self.read_at_own_pace():
            return
        for connection in list(self.connections):
            self.take(connection)
            if connection.ended:
                connection.socket.close()
                self.connections.remove(connection)
            elif connection.data:
                break  # a killed daemon's last request is not overtaken by its successor's first

    def take_request(self, connection):
        head, gap, rest = connection.data.partition(b"\r\n\r\n")
        if not gap or len(rest) < (size := int(re.search(rb"(?i)content-length: (\d+)", head)[1])):
            return False
        connection.data = rest[size:]
        self.take_body(head, rest[:size])
        return True

    def take_body(self, head, body):
        for line in self.lines_in(gzip.decompress(body)):
            assert line.startswith("!") == (b"f=histogram" in head), f"{line} in {head}"
            self.account.arrived(line)

    def take(self, connection):
        try:
            if self.take_request(connection):
                connection.socket.send(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")
        except ConnectionError:
            pass

    def take_part(self, connection, random):
        """Half of the time it is the answer that is lost, and not the request."""
        if random.random() < 0.5:
            self.take_request(connection)


class TotalsServer(HttpServer):
    """Each row is a series of its own, so its total is its value. They are given on as Wavefront's lines."""

    query = "repeat=1h"

    def __init__(self, account):
        super().__init__(account)
        self.chores = collections.deque()  # generators; to decode a backlog at once would hold up the tracers

    def lines_of(self, sample):
        fifo, _, ending = sample.name.partition("_")
        if ending == "bucket" or sample.value in (0, push_wire.END):
            return []
        assert sample.time % 1000 == 0 and sample.labels["source"] == "host", sample
        name, value, stamp = f"{fifo}.{sample.labels['key']}", int(sample.value), sample.time // 1000
        if fifo.startswith("h"):
            return [f"!M {stamp} #{value} 2.5 {name}.distribution source=host"]
        return [f"{name} {value} {stamp} source=host"]

    def lines_in(self, data):
        return [line for sample in self.samples_in(data) for line in self.lines_of(sample)]

    def decode_later(self, messages, use):
        samples = (sample for message in messages for sample in self.samples_in(message))
        self.chores.append([use(line) for line in self.lines_of(sample)] for sample in samples)

    def take_body(self, head, body):
        now = time.time()
        self.decode_later([self.unpack(body)], lambda line: self.account.arrived(line, now))

    def note_spool(self, killed_at):
        records = spool_files.lines(self.spool, lambda data: [data])
        self.decode_later(records, lambda line: self.account.found_after_kill([line], killed_at))

    def pump(self):
        super().pump()
        end = time.monotonic() + 0.01
        while self.chores and time.monotonic() < end:
            if next(self.chores[0], None) is None:
                self.chores.popleft()

    def is_behind(self):
        return bool(self.chores)


class RemoteWriteServer(TotalsServer):
    path = "/api/v1/write"
    unpack = staticmethod(push_wire.unsnappy)
    samples_in = staticmethod(push_wire.remote_write_samples)


class OtlpServer(TotalsServer):
    path = "/v1/metrics"
    unpack = staticmethod(gzip.decompress)
    samples_in = staticmethod(push_wire.otlp_samples)
