"""Runs the built programs against real FIFOs and sockets.

FIFOMUX_BUILD names the build directory. Every wait has a deadline, and every server is on loopback.
"""

import collections
import json
import os
import pathlib
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[3]
BUILD = pathlib.Path(os.environ.get("FIFOMUX_BUILD", ROOT / "build")).resolve()
FEATURES = os.environ.get("FIFOMUX_FEATURES", "json regex http prometheus otlp remote-write top linux malloc").split()
DEADLINE = float(os.environ.get("FIFOMUX_DEADLINE", 30))
SKIPPED = 77  # CTest's SKIP_RETURN_CODE

Point = collections.namedtuple("Point", "name value time source tags")


def wait_for(condition, what, deadline=DEADLINE):
    """Returns the first true value of condition(). `what` may be a function, for a fresh message."""
    end = time.monotonic() + deadline
    while not (result := condition()):
        if time.monotonic() > end:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(0.01)
    return result


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def printa(rows):
    """What quiet DTrace prints for printa(@): the newline comes first."""
    pairs = rows.items() if isinstance(rows, dict) else rows
    return "\n" + "".join(
        (f" {key:8}" if isinstance(key, int) else f"  {key:<50}") + f" {value:16}\n" for key, value in pairs
    )


def block(rows):
    """The same with a blank line after it, so that its end can be seen at once."""
    return printa(rows) + "\n"


def quantize(buckets, key=None):
    """One histogram of a printa(), from {label: count}."""
    text = "\n" if key is None else f"  {key:<50}\n"
    text += f"{'value':>16} {'------------- Distribution -------------':>41} {'count':<9}\n"
    for label, count in buckets.items():
        text += f"{label:>16} |{'@' if count else '':<40} {count:<9}\n"
    return text + "\n"


def parse_point(line):
    """Reads a line of stdout:json, or a plain Wavefront line."""
    if line.startswith("{"):
        return Point(**json.loads(line))
    name, value, stamp, *pairs = line.split(" ")
    tags = dict(pair.split("=", 1) for pair in pairs)
    return Point(name, json.loads(value), int(stamp), tags.pop("source", None), tags)


def totals(points, key=lambda point: point.name):
    sums = collections.Counter()
    for point in points:
        sums[key(point)] += point.value
    return dict(sums)


class Lines:
    """Whole lines, gathered by threads."""

    def __init__(self):
        self.lines = []

    def gather(self, stream):
        for line in stream:
            if line.endswith(b"\n"):
                self.lines.append(line[:-1].decode(errors="surrogateescape"))

    def points(self):
        return [parse_point(line) for line in list(self.lines) if line]

    def text(self):
        return "\n".join(self.lines)

    def matching(self, *parts):
        return [line for line in list(self.lines) if all(part in line for part in parts)]

    def wait_for_line(self, *parts):
        return wait_for(lambda: self.matching(*parts), lambda: f"{parts} in:\n{self.text()[-3000:]}")[0]

    def wait_for_totals(self, expected, **options):
        wait_for(
            lambda: totals(self.points(), **options) == expected,
            lambda: f"{str(expected)[:1000]}, but have {str(totals(self.points(), **options))[:1000]}",
        )


class Receiver(Lines):
    """A TCP server for lines. It refuses connections until listen(), and reads while `reading` is set."""

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__()
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind((host, port))
        self.port = self.socket.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.connections = []
        self.reading = threading.Event()
        self.reading.set()

    def listen(self):
        self.socket.listen()
        in_background(self._accept)
        return self

    def _accept(self):
        while True:
            try:
                connection, _ = self.socket.accept()
            except OSError:
                return
            self.connections.append(connection)
            in_background(self._read, connection)

    def _read(self, connection):
        self.reading.wait()
        try:
            with connection, connection.makefile("rb") as stream:
                self.gather(stream)
        except (OSError, ValueError):
            pass

    def hang_up(self):
        """Ends every connection with a reset."""
        for connection in list(self.connections):
            try:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                connection.shutdown(socket.SHUT_RD)
            except OSError:
                pass

    def close(self):
        try:
            self.socket.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass
        self.socket.close()
        self.hang_up()
        self.reading.set()


class Daemon:
    """A running fifomux, with its stdout in `out` and its log in `log`."""

    def __init__(self, arguments, program="fifomux", wrapper=(), **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        self.process = subprocess.Popen([*wrapper, BUILD / program, *map(str, arguments)], **options)
        self.out, self.log = Lines(), Lines()
        self.threads = [
            in_background(lines.gather, stream)
            for lines, stream in ((self.out, self.process.stdout), (self.log, self.process.stderr))
            if stream
        ]

    def wait(self):
        """Returns the exit status, once all output is in."""
        status = self.process.wait(DEADLINE)
        for thread in self.threads:
            thread.join(DEADLINE)
            assert not thread.is_alive(), "something still holds the daemon's output open"
        for stream in (self.process.stdin, self.process.stdout, self.process.stderr):
            if stream:
                stream.close()
        assert not self.log.matching("Sanitizer") + self.log.matching("runtime error:"), self.log.text()
        return status

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait()

    def reload(self):
        """Sends SIGHUP, and returns the line of the log that gives the outcome."""

        def outcomes():
            return [line for line in list(self.log.lines) if "reloaded:" in line or "configuration stays" in line]

        before = len(outcomes())
        self.process.send_signal(signal.SIGHUP)
        return wait_for(lambda: outcomes()[before:], "the reload")[0]

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def children(self):
        """The holder, if there is one."""
        return children_of(self.process.pid)

    def finish(self):
        """Ends it in good order if it still runs, so that a sanitizer can have its say."""
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(0.2)
        except subprocess.TimeoutExpired:
            self.process.send_signal(signal.SIGTERM)  # the second one cuts the drain short
        try:
            self.wait()
        finally:
            self.process.kill()


def ps(*arguments):
    return subprocess.run(["ps", *arguments], capture_output=True, text=True, timeout=DEADLINE).stdout


def children_of(parent):
    processes = (map(int, line.split()) for line in ps("-A", "-o", "pid=", "-o", "ppid=").splitlines())
    return [pid for pid, its_parent in processes if its_parent == parent]


def exists(pid):
    """Even as a zombie, as the daemon's own test of a holder would say."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def is_running(pid):
    state = "s=" if sys.platform.startswith("sunos") else "state="
    return exists(pid) and ps("-o", state, "-p", str(pid)).strip()[:1] not in ("", "Z")


class Test(unittest.TestCase):
    """Has a scratch directory, and cleans up what it starts."""

    maxDiff = None

    def setUp(self):
        self.dir = pathlib.Path(tempfile.mkdtemp(prefix="fifomux-test-"))
        self.dir.chmod(0o755)
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)
        (self.dir / "runtime").mkdir()
        # A test must not go through a proxy, or share notes with a real daemon's holder.
        self.env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self.env["RUNTIME_DIRECTORY"] = self.env["STATE_DIRECTORY"] = str(self.dir / "runtime")

    def need(self, condition, what):
        """Skips the test for want of something outside the project. Under CI, nothing may be missing."""
        if not condition:
            (self.fail if os.environ.get("CI") else self.skipTest)(f"needs {what}")

    def need_program(self, *names):
        for name in names:
            self.need(shutil.which(name), name)

    def need_root(self):
        self.need(os.geteuid() == 0, "root")

    def need_linux(self):
        self.need(sys.platform == "linux", "Linux")

    def need_feature(self, name):
        if name not in FEATURES:
            self.skipTest(f"built without {name}")

    def fifo(self, name):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(path)
        return path

    def file(self, name, text):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def config(self, **settings):
        """Writes the configuration file, as JSON, which is YAML too."""
        return self.file("fifomux.yaml", json.dumps(settings, default=str))

    def writer(self, path):
        """Opens a FIFO for writing, once it has a reader. Writes block, and are not buffered."""

        def attempt():
            try:
                return os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                return None

        fd = wait_for(attempt, f"a reader on {path}")
        os.set_blocking(fd, True)
        stream = Writer(fd)
        self.addCleanup(stream.close)
        return stream

    def write(self, path, text):
        """One writer that comes, writes and goes."""
        with self.writer(path) as stream:
            stream.write(text)

    def start(self, *arguments, **options):
        """Starts the daemon, and waits for its start-up line."""
        daemon = Daemon(arguments, **{"env": self.env, **options})
        self.addCleanup(daemon.finish)
        if daemon.process.stderr:
            daemon.log.wait_for_line("sending to")
        return daemon

    def run_program(self, *arguments, program="fifomux", text="", status=0, **options):
        """Runs to the end, and checks the exit status. The result has stdout, stderr and points."""
        result = subprocess.run(
            [BUILD / program, *map(str, arguments)],
            input=text if isinstance(text, bytes) else text.encode(),
            capture_output=True,
            timeout=DEADLINE * 2,
            **{"env": self.env, **options},
        )
        result.stdout, result.stderr = (
            each.decode(errors="surrogateescape") for each in (result.stdout, result.stderr)
        )
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertNotIn("Sanitizer", result.stderr)
        result.points = lambda: [parse_point(line) for line in result.stdout.splitlines()]
        return result

    def spawn(self, *command, **options):
        """Starts some other program, which is ended after the test."""
        process = subprocess.Popen([*map(str, command)], **{"stdin": subprocess.DEVNULL, "env": self.env, **options})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def receiver(self, listening=True, **options):
        receiver = Receiver(**options)
        self.addCleanup(receiver.close)
        return receiver.listen() if listening else receiver

    def status(self, control):
        """What `fifomuxctl status --json` says."""
        command = [BUILD / "fifomuxctl", "--control", control, "status", "--json"]
        return json.loads(subprocess.run(command, capture_output=True, timeout=DEADLINE).stdout)


class Writer:
    def __init__(self, fd):
        self.fd = fd

    def write(self, text):
        data = memoryview(text if isinstance(text, bytes) else text.encode())
        while data:
            data = data[os.write(self.fd, data) :]

    def close(self):
        if self.fd is not None:
            os.close(self.fd)
        self.fd = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def main():
    """Exits with SKIPPED if the tests that ran passed, but some could not run here."""
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() or not result.testsRun else SKIPPED if result.skipped else 0)
