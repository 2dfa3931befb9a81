"""The writers and receivers of the fault suite. One thread runs them all."""

import collections
import contextlib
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
import zlib

from support import harness, push_wire, spool_files

F_SETPIPE_SZ = 1031
SMALLEST_PIPE = 16 * 1024  # that of illumos
SLOW_READ, SLOW_READ_EVERY = 500, 0.05  # half of what the tracers bring about
# The zones, each with one FIFO of its own name. Their points are not accounted for.
NOISY, UNWANTED = b"noisy", b"unwanted"
PAGE = b"<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body><form></form></body></html>\n"
SEARCHED = 400, 403, 409, 500  # after these, the daemon may post a request again in parts, in another order


def host_lines(data):
    return [line.decode() for line in data.splitlines() if not line.startswith((NOISY, UNWANTED))]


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


class Zone:
    """Prints the same block again and again. Unlike a tracer of the host, it may be kept waiting."""

    def __init__(self, fd, keys):
        self.fd, self.block, self.unwritten = fd, harness.block((f"k{key}", 1) for key in range(keys)).encode(), b""
        os.set_blocking(fd, False)

    def print_on(self):
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            self.unwritten = self.unwritten or self.block
            self.unwritten = self.unwritten[os.write(self.fd, self.unwritten) :]


class Connection:
    def __init__(self, accepted):
        self.socket = accepted
        self.socket.setblocking(False)
        self.data = b""
        self.ended = False

    def read(self, most=None):
        pieces = [self.data]
        try:
            while data := self.socket.recv(most or 1 << 16):
                pieces.append(data)
                if most:
                    return
        except BlockingIOError:
            return
        except ConnectionError:
            pass
        finally:
            self.data = b"".join(pieces)
        self.ended = True

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()


class Server:
    """Gives `account` the lines that arrive, and those that a reset destroys."""

    path = ""
    query = ""
    lines_in = staticmethod(host_lines)

    def __init__(self, account):
        self.account = account
        self.connections = []
        self.stalled = False
        self.slow = False
        self.is_out = False  # a stall that outlasts its other faults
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
        if self.stalled or self.is_out or self.slow or not self.listener:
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
        if self.stalled or self.is_out or not self.listener or (self.slow and time.monotonic() < self.next_slow_read):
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
        self.account.found_after_kill(spool_files.lines(self.spool, host_lines), killed_at)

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
        lines, _, connection.data = connection.data.rpartition(b"\n")
        for line in host_lines(lines):
            self.account.arrived(line)

    def take_part(self, connection, random):
        data = connection.data
        taken = data.rfind(b"\n", 0, random.randint(0, len(data))) + 1
        for line in host_lines(data[:taken]):
            self.account.arrived(line)
        for line in host_lines(data[taken : data.rfind(b"\n") + 1]):
            self.account.destroyed(line)


def response(status):
    """A 200 is a sign-in page, and a 302 leads to one."""
    body = PAGE if status in (200, 302) else b"" if status == 202 else b"refused\n"
    head = f"HTTP/1.1 {status} Mock\r\nContent-Length: {len(body)}\r\n"
    head += f"Content-Type: text/{'html' if body is PAGE else 'plain'}\r\n" if body else ""
    head += "Location: /sign-in\r\n" if status == 302 else ""
    return f"{head}\r\n".encode() + body


class HttpServer(Server):
    """Takes Wavefront's lines. `store` is the method that deals with a request, and returns its status."""

    unpack = staticmethod(gzip.decompress)
    statuses_for_bad_series = (400,)

    def __init__(self, account):
        super().__init__(account)
        self.token = "token-0"
        self.status_for_wrong_token = 401
        self.last_good_token = None
        self.status_for_all = None
        self.has_misled_distributions = False
        self.store = self.store_all
        self.status_for_bad_series = 400
        self.newest = {}  # the time of each series' newest sample, since the present fault began
        self.refusals = 0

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
        """Returns its status, if all of it has come."""
        head, gap, rest = connection.data.partition(b"\r\n\r\n")
        if not gap or len(rest) < (size := int(re.search(rb"(?i)content-length: (\d+)", head)[1])):
            return None
        connection.data = rest[size:]
        data = self.unpack(rest[:size])
        status = self.turn_away(head, data) or self.store(head, data)
        self.refusals += status != 202
        return status

    def turn_away(self, head, data):
        """Returns the status for a request that does not get as far as the storage."""
        status = self.status_for_all
        # A distribution that gets a 400 is dropped if the empty request after it is taken. So a
        # path is not mended between these two.
        if data:
            self.has_misled_distributions = status == 400 and b"f=histogram" in head
        elif self.has_misled_distributions:
            status = 400
        if re.search(rb"(?i)authorization: bearer (\S+)", head)[1] == self.token.encode():
            self.last_good_token = self.token
        else:
            status = self.status_for_wrong_token
        if status in SEARCHED:
            self.note_refused(data)
        return status

    def note_refused(self, data):
        for line in host_lines(data):
            self.account.refused(line)

    def store_all(self, head, data):
        for line in host_lines(data):
            assert line.startswith("!") == (b"f=histogram" in head), f"{line} in {head}"
            self.account.arrived(line)
        return 202

    def store_some(self, data, is_wanted):
        """Stores the series that `is_wanted` picks by name. Returns whether any sample was too old."""
        for line in host_lines(data):
            if is_wanted(line):
                self.account.arrived(line)
        return False

    def store_the_good(self, head, data):
        """As Mimir and Thanos do."""
        if self.store_some(data, lambda _: True) or UNWANTED in data:
            self.note_refused(data)
            return self.status_for_bad_series
        return 202

    def store_all_or_nothing(self, head, data):
        """As Prometheus does."""
        if UNWANTED not in data:
            return self.store_all(head, data)
        self.note_refused(data)
        return 400

    def store_half_and_fail(self, head, data):
        """As a cluster does that has lost a shard. Distributions are all on that, or a retry would count twice."""
        if not data:
            return 202
        self.note_refused(data)
        if b"f=histogram" not in head:
            self.store_some(data, lambda series: zlib.crc32(series.encode()) % 2)
        return 500

    def mend_storage(self):
        self.store = self.store_all
        self.newest.clear()

    def take(self, connection):
        with contextlib.suppress(ConnectionError):
            if status := self.take_request(connection):
                connection.socket.send(response(status))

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
        self.refused_parts = set()  # their hashes, so that each is decoded once however often it is posted

    def host_samples(self, message):
        return (sample for part in self.host_parts(message) for sample in self.samples_in(part))

    @staticmethod
    def host_parts(message):
        """Each of its outermost fields is a message like the whole."""
        start = 0
        while start < len(message):
            size, end = push_wire.varint(message, start + 1)
            part, start = message[start : end + size], end + size
            if NOISY not in part and UNWANTED not in part:
                yield part
        assert start == len(message)

    @staticmethod
    def row_of(sample):
        """Its name."""
        fifo = sample.name.partition("_")[0]
        return f"{fifo}.{sample.labels['key']}" + (".distribution" if fifo.startswith("h") else "")

    def lines_of(self, sample):
        if sample.name.endswith("_bucket") or sample.value in (0, push_wire.END):
            return []
        assert sample.time % 1000 == 0 and sample.labels["source"] == "host", sample
        name, value, stamp = self.row_of(sample), int(sample.value), sample.time // 1000
        if name.startswith("h"):
            return [f"!M {stamp} #{value} 2.5 {name} source=host"]
        return [f"{name} {value} {stamp} source=host"]

    def lines_in(self, data):
        return [line for sample in self.host_samples(data) for line in self.lines_of(sample)]

    def use_later(self, samples, use):
        now = time.time()
        self.chores.append([use(line, now) for line in self.lines_of(sample)] for sample in samples)

    def note_refused(self, data):
        parts = [part for part in self.host_parts(data) if hash(part) not in self.refused_parts]
        self.refused_parts.update(map(hash, parts))
        self.chores.append(
            [self.account.refused_series(self.row_of(sample)) for sample in self.samples_in(part)] for part in parts
        )

    def store_all(self, head, data):
        self.use_later(self.host_samples(data), self.account.arrived)
        return 202

    def store_some(self, data, is_wanted):
        stored, has_old = [], False
        for sample in self.host_samples(data):
            series = f"{sample.name} {sample.labels}"
            if sample.time < self.newest.get(series, 0):
                has_old = True
            elif is_wanted(series):
                self.newest[series] = sample.time
                stored.append(sample)
        self.use_later(stored, self.account.arrived)
        return has_old

    def mend_storage(self):
        super().mend_storage()
        self.refused_parts.clear()

    def note_spool(self, killed_at):
        parts = spool_files.lines(self.spool, self.host_parts)
        samples = (sample for part in parts for sample in self.samples_in(part))
        self.use_later(samples, lambda line, _: self.account.found_after_kill([line], killed_at))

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
    statuses_for_bad_series = 400, 409
    unpack = staticmethod(push_wire.unsnappy)
    samples_in = staticmethod(push_wire.remote_write_samples)


class OtlpServer(TotalsServer):
    path = "/v1/metrics"
    samples_in = staticmethod(push_wire.otlp_samples)
